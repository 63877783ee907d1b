/** Writes placeholder pods, and the marks that keep or close a node. */
@NullMarked
package dev.berth.autoscaling;

import org.jspecify.annotations.NullMarked;
