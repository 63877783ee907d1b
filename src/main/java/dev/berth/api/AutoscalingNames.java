package dev.berth.api;

/** Berth's marks for node autoscalers. */
public final class AutoscalingNames {
  /** The scheduler that placeholders name, and that does not exist. */
  public static final String SCHEDULER = "berth-placeholder";

  /** Label: the uid of the pod, claim or GPUGang that a placeholder stands for. */
  public static final String PLACEHOLDER = "berth.dev/placeholder";

  /** Label: placeholders with one value need a node each. */
  public static final String APART = "berth.dev/placeholder-apart";

  /** Annotation: when a placeholder's try began. */
  public static final String ASKED_AT = "berth.dev/asked-at";

  /** Annotation: a digest of what a placeholder was made to ask for. */
  public static final String DIGEST = "berth.dev/placeholder-digest";

  /** Annotation: the domain that was chosen for a gang's try. */
  public static final String DOMAIN = "berth.dev/placeholder-domain";

  /**
   * Node annotation: the name of the annotation with which Berth keeps the node from being removed.
   */
  public static final String KEPT = "berth.dev/kept";

  private AutoscalingNames() {}
}
