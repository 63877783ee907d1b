/** Keeps the GPUQuotas that tenants read, and the GPUUsages that bills are made from. */
@NullMarked
package dev.berth.reporting;

import org.jspecify.annotations.NullMarked;
