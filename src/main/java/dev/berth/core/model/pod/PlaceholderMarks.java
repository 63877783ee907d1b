package dev.berth.core.model.pod;

import java.time.Instant;
import java.util.Set;

/**
 * What a placeholder pod says about itself. Admission may alter the rest of it.
 *
 * @param waiter the uid of the pod, claim or GPUGang that it stands for
 * @param digest of all that it asks for, but the closed nodes
 * @param domain the zone or other domain that was chosen for its gang; empty if none was
 * @param closed the hostnames that it excludes
 * @param unschedulable whether it has the condition that autoscalers look for
 */
public record PlaceholderMarks(
    String waiter,
    Instant askedAt,
    String digest,
    String domain,
    Set<String> closed,
    boolean unschedulable) {}
