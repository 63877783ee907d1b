/** Runs the CEL selectors of DRA, with Kubernetes' own functions. */
@NullMarked
package dev.berth.selectors;

import org.jspecify.annotations.NullMarked;
