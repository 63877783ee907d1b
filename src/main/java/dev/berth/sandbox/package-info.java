/** A real control plane on loopback, with simulated nodes. Calls in this package may block. */
@NullMarked
package dev.berth.sandbox;

import org.jspecify.annotations.NullMarked;
