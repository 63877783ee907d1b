/** Answers {@code status}, {@code why}, {@code plan} and {@code replay}, on a ledger of its own. */
@NullMarked
package dev.berth.core.explain;

import org.jspecify.annotations.NullMarked;
