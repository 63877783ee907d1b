/** Shares of each pool, the tier of each pod and gang, and past use. */
@NullMarked
package dev.berth.core.fairness;

import org.jspecify.annotations.NullMarked;
