/** Who is tried next, and when. */
@NullMarked
package dev.berth.core.queue;

import org.jspecify.annotations.NullMarked;
