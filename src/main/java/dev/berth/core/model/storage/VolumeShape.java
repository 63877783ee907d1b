package dev.berth.core.model.storage;

import java.util.Set;

/** What a volume has, or a claim asks for. */
public record VolumeShape(
    String storageClass, long bytes, Set<String> accessModes, String mode, String attributesClass) {
  /**
   * Whether a volume of this shape is of the claim's kind, and large enough. Access modes are
   * judged apart.
   */
  boolean holds(VolumeShape asked) {
    return bytes >= asked.bytes
        && storageClass.equals(asked.storageClass)
        && mode.equals(asked.mode)
        && attributesClass.equals(asked.attributesClass);
  }

  public VolumeShape in(String otherClass) {
    return new VolumeShape(otherClass, bytes, accessModes, mode, attributesClass);
  }
}
