/** Writes conditions and Events: the latest value per object, at a bounded rate. */
@NullMarked
package dev.berth.status;

import org.jspecify.annotations.NullMarked;
