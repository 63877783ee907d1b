/** Who holds what, as running sums per node, GPU group and tenant. */
@NullMarked
package dev.berth.core.ledger;

import org.jspecify.annotations.NullMarked;
