package dev.berth.intake;

import dev.berth.core.facts.Change;
import dev.berth.core.facts.Fact;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The changes that placement has yet to hear. It holds at most one per object, and none that leaves
 * the object's fact as it was.
 */
final class Inbox implements Target<Fact> {
  private final Map<String, Fact> known = new HashMap<>();
  private Map<String, Change> pending = new LinkedHashMap<>();

  @Override
  public void seen(Fact fact) {
    if (!fact.equals(known.get(fact.uid()))) {
      known.put(fact.uid(), fact);
      pending.put(fact.uid(), Change.seen(fact));
    }
  }

  @Override
  public void gone(String uid, @Nullable Fact last) {
    Fact before = known.remove(uid);
    if (before != null) {
      pending.put(uid, Change.gone(last != null ? last : before));
    }
  }

  boolean isEmpty() {
    return pending.isEmpty();
  }

  /** Everything that exists, for a placement that starts over. */
  List<Change> takeAll() {
    pending = new LinkedHashMap<>();
    return known.values().stream().map(Change::seen).toList();
  }

  List<Change> take() {
    List<Change> batch = List.copyOf(pending.values());
    pending = new LinkedHashMap<>();
    return batch;
  }
}
