/** Deletes pods that are stuck on their pin, where that is safe. */
@NullMarked
package dev.berth.eviction;

import org.jspecify.annotations.NullMarked;
