/** What Berth knows about nodes, storage, classes and budgets. */
@NullMarked
package dev.berth.core.model.cluster;

import org.jspecify.annotations.NullMarked;
