package dev.berth.core.model.cluster;

import java.util.stream.Stream;

/** The node autoscalers that Berth works with. */
public enum Autoscaler {
  CLUSTER_AUTOSCALER(
      "cluster-autoscaler",
      "cluster-autoscaler.kubernetes.io/scale-down-disabled",
      "ToBeDeletedByClusterAutoscaler"),
  KARPENTER("karpenter", "karpenter.sh/do-not-disrupt", "karpenter.sh/disrupted");

  /** Node label: Karpenter is not to count on the node's unused GPUs. */
  public static final String CLOSED_LABEL = "berth.dev/closed";

  private final String label;
  private final String keepAnnotation;
  private final String removalTaint;

  Autoscaler(String label, String keepAnnotation, String removalTaint) {
    this.label = label;
    this.keepAnnotation = keepAnnotation;
    this.removalTaint = removalTaint;
  }

  /** Its name in the settings. */
  public String label() {
    return label;
  }

  /** The annotation that keeps it from removing a node. */
  public String keepAnnotation() {
    return keepAnnotation;
  }

  /** Whether one of them puts this taint on a node that it is about to remove. */
  public static boolean announcesRemoval(Taint taint) {
    return Stream.of(values()).anyMatch(each -> each.removalTaint.equals(taint.key()));
  }
}
