/** Who uses what, as running sums per node, shared GPU, class and budget. */
@NullMarked
package dev.berth.core.ledger;

import org.jspecify.annotations.NullMarked;
