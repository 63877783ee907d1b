/** A pod's way to its release, its shared GPUs and its binding. */
@NullMarked
package dev.berth.core.pods;

import org.jspecify.annotations.NullMarked;
