package dev.berth.core.model.cluster;

import java.util.List;

/** A taint that keeps pods off a node. */
public record Taint(String key, String value, String effect) {
  /** What a pod must tolerate to go to a cordoned node. */
  public static final Taint CORDON =
      new Taint("node.kubernetes.io/unschedulable", "", "NoSchedule");

  public boolean toleratedBy(List<Toleration> tolerations) {
    for (Toleration toleration : tolerations) {
      if (toleration.tolerates(this)) {
        return true;
      }
    }
    return false;
  }

  /** Whether it only repeats that its node is cordoned or not ready. */
  public boolean repeatsHealth() {
    return key.equals(CORDON.key)
        || key.equals("node.kubernetes.io/not-ready")
        || key.equals("node.kubernetes.io/unreachable");
  }
}
