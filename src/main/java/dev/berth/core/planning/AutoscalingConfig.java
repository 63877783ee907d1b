package dev.berth.core.planning;

import dev.berth.core.model.cluster.Autoscaler;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How Berth asks for nodes.
 *
 * @param provider null if there is no autoscaler
 * @param delay how long a waiter waits before it asks
 * @param timeout how long one try lasts
 * @param levels the topology levels that are known before a node starts
 */
public record AutoscalingConfig(
    @Nullable Autoscaler provider, Duration delay, Duration timeout, List<String> levels) {}
