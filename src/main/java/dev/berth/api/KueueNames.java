package dev.berth.api;

/** The names that Berth relies on in Kueue's objects and on their pods. */
public final class KueueNames {
  public static final String GROUP = "kueue.x-k8s.io";

  /** The scheduling gate that holds a pod until it has its topology domain. */
  public static final String GATE = GROUP + "/topology";

  /** Annotation: a pod's Workload. */
  public static final String WORKLOAD = GROUP + "/workload";

  /** Annotation: stands in for that name, on a job that is resized through several Workloads. */
  public static final String SLICE = GROUP + "/workload-slice-name";

  /** Label: the queue of a pod that Kueue is to admit. */
  public static final String QUEUE = GROUP + "/queue-name";

  /** Label: a pod's set. */
  public static final String POD_SET = GROUP + "/podset";

  /** Annotation: what to subtract from the indexes of a set. */
  public static final String INDEX_OFFSET = GROUP + "/pod-index-offset";

  private KueueNames() {}
}
