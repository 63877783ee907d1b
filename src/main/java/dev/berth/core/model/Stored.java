package dev.berth.core.model;

import java.util.List;
import java.util.stream.Stream;

/** What is needed to edit an object's finalizers without undoing anyone else's edit. */
public record Stored(String version, long generation, List<String> finalizers) {
  /**
   * Whether this is an earlier state of the same object. An API server backed by etcd gives
   * versions that are growing numbers.
   */
  public boolean olderThan(Stored other) {
    return isOlder(version, other.version);
  }

  public static boolean isOlder(String version, String other) {
    int longer = Integer.compare(version.length(), other.length());
    return (longer != 0 ? longer : version.compareTo(other)) < 0;
  }

  /** The finalizers, with one of them present or absent. */
  public List<String> finalizersWith(String finalizer, boolean present) {
    if (finalizers.contains(finalizer) == present) {
      return finalizers;
    }
    return present
        ? Stream.concat(finalizers.stream(), Stream.of(finalizer)).toList()
        : finalizers.stream().filter(other -> !other.equals(finalizer)).toList();
  }
}
