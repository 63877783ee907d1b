/** Keeps one reservation pod per GPU group, and tells sharers their GPU. */
@NullMarked
package dev.berth.reservation;

import org.jspecify.annotations.NullMarked;
