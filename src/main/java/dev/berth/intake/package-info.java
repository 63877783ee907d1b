/** Owns all watches, and sends what changed to placement as facts. */
@NullMarked
package dev.berth.intake;

import org.jspecify.annotations.NullMarked;
