package dev.berth.core.facts;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * All that a pod needs from a node. Pods of one template have equal demands.
 *
 * @param requests its effective requests, including one of {@code pods}
 * @param volumeClaims the names of its PersistentVolumeClaims
 */
public record Demand(
    Resources requests,
    @Nullable Share share,
    NodeRules nodeRules,
    PodRules podRules,
    List<HostPort> hostPorts,
    List<String> volumeClaims) {}
