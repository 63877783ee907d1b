package dev.berth.core.model.pod;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A pod's part in GPU sharing.
 *
 * @param groups the groups that its labels name
 * @param invalid what is wrong with its request for a share
 */
public record Sharing(
    List<String> groups, @Nullable SharedMaps maps, GpuReport report, @Nullable String invalid) {
  public static final Sharing NONE = new Sharing(List.of(), null, GpuReport.NONE, null);

  Sharing in(List<String> otherGroups) {
    return new Sharing(otherGroups, maps, report, invalid);
  }
}
