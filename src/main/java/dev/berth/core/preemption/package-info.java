/** Whom to evict for a waiter, and the life of the GPUPreemption that says so. */
@NullMarked
package dev.berth.core.preemption;

import org.jspecify.annotations.NullMarked;
