/** What Berth knows about GPUClaims and VMs. */
@NullMarked
package dev.berth.core.model.claim;

import org.jspecify.annotations.NullMarked;
