/** The commands, and the wiring of the verticles that they start. */
@NullMarked
package dev.berth.cli;

import org.jspecify.annotations.NullMarked;
