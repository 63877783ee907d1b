/** Ids, amounts and the other small values that the whole core uses. */
@NullMarked
package dev.berth.core.model;

import org.jspecify.annotations.NullMarked;
