/** The objects that Berth keeps for tenants and for finance: GPUQuotas and GPUUsages. */
@NullMarked
package dev.berth.kube.reports;

import org.jspecify.annotations.NullMarked;
