/** Which of the nodes and GPUs that fit a pod is best. */
@NullMarked
package dev.berth.core.packing;

import org.jspecify.annotations.NullMarked;
