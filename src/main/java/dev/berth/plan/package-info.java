/** Runs the core on a snapshot or on a trace, and changes nothing. */
@NullMarked
package dev.berth.plan;

import org.jspecify.annotations.NullMarked;
