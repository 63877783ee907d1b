package dev.berth.core.model.cluster;

import dev.berth.core.model.Resources;
import org.jspecify.annotations.Nullable;

/** A toleration. An empty key or effect matches any. */
public record Toleration(
    String key, String operator, String value, String effect, @Nullable Long seconds) {

  /** What GKE and EKS give a pod that requests GPUs. A sharer requests none, so Berth adds it. */
  public static final Toleration OF_GPU_TAINT = ofDevice(Resources.GPU);

  public static Toleration ofDevice(String resource) {
    return new Toleration(resource, "Exists", "", "NoSchedule", null);
  }

  boolean tolerates(Taint taint) {
    return (effect.isEmpty() || effect.equals(taint.effect()))
        && (key.isEmpty() || key.equals(taint.key()))
        && switch (operator) {
          case "Exists" -> true;
          case "", "Equal" -> value.equals(taint.value());
          default -> false;
        };
  }
}
