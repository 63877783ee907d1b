package dev.berth.api;

/** Berth's own marks on API objects. */
public final class Names {
  public static final String NAMESPACE = "berth-system";

  /** The API group and version of Berth's objects. */
  public static final String GROUP = "berth.dev";

  public static final String VERSION = "v1alpha1";

  /** The scheduling gate that holds a pod until its GPU is its own. */
  public static final String GATE = "berth.dev/placement";

  /** The pod condition that says why a pod waits. */
  public static final String WAITING = "berth.dev/Waiting";

  /** Annotation: the node that a released pod is pinned to. */
  public static final String NODE = "berth.dev/node";

  /** Annotation: what a released pod counts against its tenant. */
  public static final String CHARGE = "berth.dev/charge";

  /** Annotation: the claims, VMI or gang that a pod was released for. */
  public static final String RELEASED_FOR = "berth.dev/released-for";

  /** Annotation: when a pod was released. */
  public static final String RELEASED_AT = "berth.dev/released-at";

  /** Annotation: false for a pod that is never to be evicted. */
  public static final String PREEMPTIBLE = "berth.dev/preemptible";

  /**
   * Annotation: true for a pod that may be evicted to free a whole node or GPU, if its successor
   * has room.
   */
  public static final String MOVABLE = "berth.dev/movable";

  /** Annotation: how long a pod will run at the most. */
  public static final String RUN_TIME = "berth.dev/run-time";

  /** Annotation: each spread constraint's {@code minDomains}, as {@code topologyKey=n,...}. */
  public static final String MIN_DOMAINS = "berth.dev/min-domains";

  /** Annotation: the claims that a VM, a VMI or a pod uses. */
  public static final String CLAIMS = "berth.dev/claims";

  /** Annotation or label: the GPUClass whose nodes a pod keeps to. */
  public static final String CLASS = "berth.dev/class";

  /** Label: a claim that Berth made from a VMI's template. */
  public static final String TEMPLATE_CLAIM = "berth.dev/template-claim";

  /** Annotation: the nodes that a VM's next template claims avoid. */
  public static final String REJECTED_NODES = "berth.dev/rejected-nodes";

  /** Annotation: the node whose freed GPUs are kept for a waiting pod. */
  public static final String HOLD = "berth.dev/hold";

  /** Annotation: the GPU that a reservation pod first reported, which its sharers are told. */
  public static final String GPU_ID = "berth.dev/gpu-id";

  /** Annotation: the term of the leader that made a decision. */
  public static final String TERM = "berth.dev/term";

  /** The node label that is the last level of every topology. */
  public static final String HOSTNAME = "kubernetes.io/hostname";

  /** Label: a node whose kubelet the sandbox plays. */
  public static final String SIMULATED = "berth.dev/simulated";

  private Names() {}
}
