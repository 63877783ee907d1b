/** The state machine that turns facts and outcomes into commands. */
@NullMarked
package dev.berth.core.placement;

import org.jspecify.annotations.NullMarked;
