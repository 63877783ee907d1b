package dev.berth.core.model.pod;

import org.jspecify.annotations.Nullable;

/**
 * How close together a pod's annotations want its set, as they are written.
 *
 * @param group the name that it shares with the set of its leader or its workers
 * @param conflict how the annotations contradict each other
 */
public record TopologyRequest(
    @Nullable String required,
    @Nullable String preferred,
    boolean unconstrained,
    @Nullable String sliceLevel,
    @Nullable String sliceSize,
    @Nullable String group,
    @Nullable String conflict) {
  public static final TopologyRequest NONE =
      new TopologyRequest(null, null, false, null, null, null, null);
}
