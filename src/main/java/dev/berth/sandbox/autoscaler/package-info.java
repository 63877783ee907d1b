/** Plays a node autoscaler, with none of the ledger's code. */
@NullMarked
package dev.berth.sandbox.autoscaler;

import org.jspecify.annotations.NullMarked;
