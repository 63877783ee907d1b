package dev.berth.core.report;

import java.util.Comparator;

/**
 * GPUs that something holds on one node.
 *
 * @param kind pod, share, claim, gang or lost
 * @param name that of the pod or the claim; of the gang, for a slot that has no pod
 * @param milli in thousandths of a GPU
 * @param group the shared GPU that it is part of; else empty
 * @param gang the gang that it is part of; else empty
 * @param tier empty if its namespace takes no part in fair sharing
 * @param vacant whether it is a gang's slot that has no pod
 */
public record Use(
    String kind,
    String namespace,
    String name,
    String node,
    long milli,
    String group,
    String gang,
    String tier,
    boolean vacant) {
  public static final String POD = "pod";
  public static final String SHARE = "share";
  public static final String CLAIM = "claim";
  public static final String GANG = "gang";
  public static final String LOST = "lost";

  /** Slots of one gang have the same name, and are told apart by where they are. */
  public static final Comparator<Use> BY_NAME =
      Comparator.comparing(Use::phrase).thenComparing(Use::node).thenComparing(Use::group);

  /** For example, "pod team/train-0". */
  public String phrase() {
    String noun = kind.equals(CLAIM) ? CLAIM : vacant ? "a slot of gang" : POD;
    return noun + " " + namespace + "/" + name;
  }
}
