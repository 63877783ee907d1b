/** Takes and keeps the Lease that makes one replica the leader. */
@NullMarked
package dev.berth.election;

import org.jspecify.annotations.NullMarked;
