/** The stored plan by which some pods are evicted for a waiter. */
@NullMarked
package dev.berth.core.model.preemption;

import org.jspecify.annotations.NullMarked;
