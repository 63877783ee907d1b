package dev.berth.intake;

import dev.berth.bus.Snapshot;
import dev.berth.core.model.Change;
import dev.berth.core.model.Fact;
import dev.berth.core.model.cluster.LeaseFact;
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

  /** It starts from the time, so that a page can tell one process from the last. */
  private long revision = System.currentTimeMillis() * 1000;

  @Override
  public void seen(Fact fact) {
    if (!fact.equals(known.get(fact.uid()))) {
      known.put(fact.uid(), fact);
      pending.put(fact.uid(), Change.seen(fact));
      // Another binder's Lease changes every few seconds, and nothing that is shown depends on it.
      revision += fact instanceof LeaseFact ? 0 : 1;
    }
  }

  @Override
  public void gone(String uid, @Nullable Fact last) {
    Fact before = known.remove(uid);
    if (before != null) {
      revision++;
      pending.put(uid, Change.gone(last != null ? last : before));
    }
  }

  Snapshot snapshot(long unless) {
    return new Snapshot(revision, revision == unless ? List.of() : List.copyOf(known.values()));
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
