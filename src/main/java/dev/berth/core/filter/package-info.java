/** Whether a node can take a pod, on the cluster as it is or in a simulation. */
@NullMarked
package dev.berth.core.filter;

import org.jspecify.annotations.NullMarked;
