package dev.berth.core.model.pod;

import dev.berth.core.model.Key;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What ties a pod to a Kueue Workload.
 *
 * @param gated whether it has Kueue's topology gate
 * @param indexOffset what to subtract from its index, as written
 */
public record KueueMarks(
    Key workload,
    String podSet,
    boolean gated,
    @Nullable String indexOffset,
    Map<String, String> nodeSelector) {}
