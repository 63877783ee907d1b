/** Checks a cluster for Berth, and takes Berth out of one. All of it blocks. */
@NullMarked
package dev.berth.setup;

import org.jspecify.annotations.NullMarked;
