package dev.berth.core.model.pod;

import org.jspecify.annotations.Nullable;

/**
 * What a reservation pod says of the GPU that it holds.
 *
 * @param gpuId null until it has said
 * @param recorded whether Berth has noted that id on the pod, so that a change will show
 * @param problem why the pod is of no use: it found no GPU, or no longer has the one noted
 */
public record GpuReport(@Nullable String gpuId, boolean recorded, @Nullable String problem) {
  public static final GpuReport NONE = new GpuReport(null, false, null);
}
