/** Which of the nodes and GPUs that fit a pod is best. */
@NullMarked
package dev.berth.core.score;

import org.jspecify.annotations.NullMarked;
