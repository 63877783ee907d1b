/** What Berth knows about a pod, and what the pod asks for. */
@NullMarked
package dev.berth.core.model.pod;

import org.jspecify.annotations.NullMarked;
