package dev.berth.kube.calls;

import dev.berth.core.model.cluster.DeviceInjection;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** How a sharer's GPUs are named to NVIDIA's container runtime. */
public final class DeviceNames {
  /** The domain of the pod annotations that NVIDIA's NRI plugin reads. */
  public static final String NRI_DOMAIN = "nvidia.cdi.k8s.io";

  /** The rest of an annotation's name has at most 63 characters. */
  public static final int MAX_NRI_CONTAINER_NAME = 53;

  private static final String CDI_PREFIX = "k8s.device-plugin.nvidia.com/gpu=";

  private DeviceNames() {}

  public static String list(List<String> gpuIds, boolean cdi) {
    return gpuIds.stream().map(id -> cdi ? CDI_PREFIX + id : id).collect(Collectors.joining(","));
  }

  /** The annotations that give a container these GPUs, where its environment cannot. */
  public static Map<String, String> annotations(
      DeviceInjection injection, String container, List<String> gpuIds) {
    return injection.nri()
        ? Map.of(NRI_DOMAIN + "/container." + container, list(gpuIds, true))
        : Map.of();
  }
}
