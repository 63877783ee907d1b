/** The pods of Kueue's Workloads and KAI's PodGroups. */
@NullMarked
package dev.berth.core.workloads;

import org.jspecify.annotations.NullMarked;
