/** Carries out releases: one conditional patch per pod. */
@NullMarked
package dev.berth.ungating;

import org.jspecify.annotations.NullMarked;
