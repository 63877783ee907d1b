/** The life cycle of GPUClaims, and of the VMs and pods that use them. */
@NullMarked
package dev.berth.core.claims;

import org.jspecify.annotations.NullMarked;
