package dev.berth.core.facts;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A pod's part in GPU sharing.
 *
 * @param groups the groups that its labels name
 * @param gpuId the GPU that a reservation pod reports
 * @param invalid what is wrong with its request for a share
 */
public record Sharing(
    List<String> groups,
    @Nullable SharedMaps maps,
    @Nullable String gpuId,
    @Nullable String invalid) {
  public static final Sharing NONE = new Sharing(List.of(), null, null, null);
}
