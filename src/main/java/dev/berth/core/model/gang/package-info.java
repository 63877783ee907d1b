/** What Berth knows about GPUGangs, their owners and Kueue's Workloads. */
@NullMarked
package dev.berth.core.model.gang;

import org.jspecify.annotations.NullMarked;
