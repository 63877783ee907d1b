/** Runs the core's decisions on one event loop, and routes its commands. */
@NullMarked
package dev.berth.placement;

import org.jspecify.annotations.NullMarked;
