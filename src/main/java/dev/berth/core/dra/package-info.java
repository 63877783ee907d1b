/**
 * Whether the scheduler will find DRA devices for a pod on a node, whichever it picks for others.
 */
@NullMarked
package dev.berth.core.dra;

import org.jspecify.annotations.NullMarked;
