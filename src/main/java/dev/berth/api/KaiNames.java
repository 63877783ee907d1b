package dev.berth.api;

/** The marks of GPU sharing. They are KAI's, so that each system understands the other's pods. */
public final class KaiNames {
  public static final String SCHEDULER = "kai-scheduler";
  public static final String API_GROUP = "scheduling.run.ai";

  /** Label: the GPU group of a reservation pod, or of a sharer with one device. */
  public static final String GROUP = "runai-gpu-group";

  /** A sharer with several devices has one label per group: this prefix and the group's id. */
  public static final String GROUP_PREFIX = GROUP + "/";

  /** Annotation: the GPU that a reservation pod holds. */
  public static final String GPU_ID = "run.ai/reserve_for_gpu_index";

  /** Annotation: the stem of a sharer's ConfigMap names. */
  public static final String SHARED_MAP = "runai/shared-gpu-configmap";

  /** Annotation: a pod's PodGroup. */
  public static final String POD_GROUP = "pod-group-name";

  /** The Lease that KAI's binder holds. */
  public static final String LEASE = "2ad35f9c.kai.scheduler";

  /** Annotation: the NUMA zones that the scheduler expects a pod to get. */
  public static final String NUMA_ZONES = "kai.scheduler/numa-placement-predicted";

  /** Annotation: the kind of GPU that a pod was given. */
  public static final String RECEIVED_TYPE = "received-resource-type";

  public static final String RECEIVED_FRACTION = "Fraction";

  public static final String VISIBLE_DEVICES = "NVIDIA_VISIBLE_DEVICES";
  public static final String LEGACY_VISIBLE_DEVICES = "RUNAI-VISIBLE-DEVICES";
  public static final String NUM_OF_GPUS = "RUNAI_NUM_OF_GPUS";
  public static final String PORTION = "GPU_PORTION";
  public static final String MEMORY_LIMIT = "CUDA_DEVICE_MEMORY_LIMIT";

  /** Label, on a pod or any of its owners: its PriorityClass. */
  public static final String PRIORITY_CLASS = "priorityClassName";

  public static final String TOPOLOGY_REQUIRED = "kai.scheduler/topology-required-placement";
  public static final String TOPOLOGY_PREFERRED = "kai.scheduler/topology-preferred-placement";

  private KaiNames() {}
}
