package dev.berth.core.placement;

import dev.berth.core.facts.Notice;
import dev.berth.core.facts.Ref;
import dev.berth.core.ledger.Sums;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Keeps each pod's {@code Waiting} condition equal to what placement has to say about it. */
final class Notices {
  private static final class Entry {
    /** False until a decision is made, so that a restart does not wipe what is there. */
    boolean decided;

    @Nullable Notice wanted;
    @Nullable Notice shown;
  }

  private final Map<String, Entry> entries = new HashMap<>();
  private final Consumer<Command> out;

  Notices(Consumer<Command> out) {
    this.out = out;
  }

  /** Takes in the condition as the watch shows it. A late write of an old notice is undone here. */
  void observe(Ref pod, @Nullable Notice shown) {
    Entry entry = entries.get(pod.uid());
    if (Objects.equals(entry == null ? null : entry.shown, shown)) {
      return;
    }
    entry = entry(pod);
    entry.shown = shown;
    if (entry.decided && !Objects.equals(entry.wanted, shown)) {
      out.accept(new Command.Explain(pod, entry.wanted, false));
    }
    dropIfSettled(pod, entry);
  }

  void show(Ref pod, Notice notice) {
    Entry entry = entry(pod);
    Notice before = entry.decided ? entry.wanted : entry.shown;
    entry.decided = true;
    entry.wanted = notice;
    if (!notice.equals(before)) {
      boolean newReason = before == null || !before.reason().equals(notice.reason());
      out.accept(new Command.Explain(pod, notice, newReason));
    }
  }

  void clear(Ref pod) {
    Entry entry = entries.get(pod.uid());
    if (entry == null || (entry.decided && entry.wanted == null)) {
      return;
    }
    entry.decided = true;
    entry.wanted = null;
    out.accept(
        entry.shown == null ? new Command.Retract(pod) : new Command.Explain(pod, null, false));
    dropIfSettled(pod, entry);
  }

  void forget(Ref pod) {
    if (entries.remove(pod.uid()) != null) {
      out.accept(new Command.Retract(pod));
    }
  }

  /** How many pods wait, by reason. */
  Map<String, Long> countByReason() {
    Map<String, Long> counts = new HashMap<>();
    for (Entry entry : entries.values()) {
      if (entry.wanted != null) {
        Sums.add(counts, entry.wanted.reason(), 1);
      }
    }
    return counts;
  }

  private Entry entry(Ref pod) {
    return entries.computeIfAbsent(pod.uid(), uid -> new Entry());
  }

  private void dropIfSettled(Ref pod, Entry entry) {
    if (entry.wanted == null && entry.shown == null) {
      entries.remove(pod.uid());
    }
  }
}
