package dev.berth.api;

/** Berth's own marks on API objects. */
public final class Names {
  public static final String NAMESPACE = "berth-system";

  /** The scheduling gate that holds a pod until its GPU is its own. */
  public static final String GATE = "berth.dev/placement";

  /** The pod condition that says why a pod waits. */
  public static final String WAITING = "berth.dev/Waiting";

  /** Annotation: the node that a released pod is pinned to. */
  public static final String NODE = "berth.dev/node";

  /** Annotation: what a released pod counts against its tenant. */
  public static final String CHARGE = "berth.dev/charge";

  /** Annotation: each spread constraint's {@code minDomains}, as {@code topologyKey=n,...}. */
  public static final String MIN_DOMAINS = "berth.dev/min-domains";

  /** Label: a node whose kubelet the sandbox plays. */
  public static final String SIMULATED = "berth.dev/simulated";

  private Names() {}
}
