/** Whether a node can take a pod, and if not, why. */
@NullMarked
package dev.berth.core.fit;

import org.jspecify.annotations.NullMarked;
