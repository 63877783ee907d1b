/** Says what Berth would do, in a cluster where it does nothing. */
@NullMarked
package dev.berth.observing;

import org.jspecify.annotations.NullMarked;
