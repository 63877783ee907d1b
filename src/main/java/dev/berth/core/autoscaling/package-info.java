/**
 * Shows a node autoscaler what waits within its budgets, and keeps it from removing the nodes that
 * are held.
 */
@NullMarked
package dev.berth.core.autoscaling;

import org.jspecify.annotations.NullMarked;
