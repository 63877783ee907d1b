package dev.berth.core.model;

import java.util.Map;

/**
 * A new state of an object. A change that says it is gone carries the last state, since an object
 * can come and go between two batches.
 */
public record Change(Fact fact, boolean gone) {
  public static Change seen(Fact fact) {
    return new Change(fact, false);
  }

  public static Change gone(Fact fact) {
    return new Change(fact, true);
  }

  /**
   * Applies this change to objects kept by name. After a relist, the end of an object can be
   * reported later than its successor of the same name, so only the same uid is removed.
   */
  public <K, F extends Fact> void applyTo(Map<K, F> byName, K name, F changed) {
    if (gone) {
      byName.computeIfPresent(name, (key, kept) -> kept.uid().equals(changed.uid()) ? null : kept);
    } else {
      byName.put(name, changed);
    }
  }
}
