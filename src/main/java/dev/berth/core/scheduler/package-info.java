/** Connects the parts of the core, and runs the scheduling loop. */
@NullMarked
package dev.berth.core.scheduler;

import org.jspecify.annotations.NullMarked;
