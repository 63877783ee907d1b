package dev.berth.core.preemption;

import static java.util.Objects.requireNonNull;

import dev.berth.core.commands.Command;
import dev.berth.core.commands.Outbox;
import dev.berth.core.commands.Outcome;
import dev.berth.core.model.Change;
import dev.berth.core.model.Sums;
import dev.berth.core.model.preemption.PreemptionFact;
import dev.berth.core.model.preemption.PreemptionRecord;
import dev.berth.core.queue.Timers;
import java.time.Instant;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Keeps each GPUPreemption equal to what is decided, and deletes any other. */
final class PreemptionWrites {
  private static final class Entry {
    @Nullable PreemptionRecord wanted;
    Command.@Nullable Grounds grounds;
    @Nullable PreemptionFact stored;
    Command.@Nullable WritePreemption writing;
    @Nullable String failure;
    int failures;
    Instant nextTry = Instant.MIN;

    /** After a failed write, nobody knows what is stored. */
    boolean settled() {
      return writing == null
          && failures == 0
          && Objects.equals(wanted, stored == null ? null : stored.record());
    }
  }

  private final Timers timers;
  private final Outbox outbox;
  private final Map<String, Entry> entries = new HashMap<>();
  private final Set<String> due = new LinkedHashSet<>();
  private int inFlight;

  PreemptionWrites(Timers timers, Outbox outbox) {
    this.timers = timers;
    this.outbox = outbox;
  }

  int size() {
    return inFlight;
  }

  /**
   * Sets what is to be stored; null for nothing. With grounds, the next write is made only if they
   * hold.
   */
  void want(String name, @Nullable PreemptionRecord record, Command.@Nullable Grounds grounds) {
    Entry entry = entries.computeIfAbsent(name, unused -> new Entry());
    entry.wanted = record;
    // No edit of a record that is about to begin gets round the check of its grounds.
    entry.grounds =
        grounds == null && record != null && record.evicting() ? entry.grounds : grounds;
    due.add(name);
  }

  boolean isStored(String name) {
    Entry entry = entries.get(name);
    return entry != null && entry.settled();
  }

  @Nullable String failure(String name) {
    Entry entry = entries.get(name);
    return entry == null ? null : entry.failure;
  }

  /**
   * The objects that have changed since the last call, by name; null for one that is gone. It is
   * for a process that writes nothing.
   */
  Map<String, @Nullable PreemptionFact> takeChanged() {
    Map<String, @Nullable PreemptionFact> changed = new LinkedHashMap<>();
    for (String name : Sums.take(due)) {
      changed.put(name, requireNonNull(entries.get(name)).stored);
      entries.computeIfPresent(name, (same, entry) -> entry.stored == null ? null : entry);
    }
    return changed;
  }

  Stream<PreemptionFact> stored() {
    return entries.values().stream().flatMap(entry -> Stream.ofNullable(entry.stored));
  }

  void apply(Change change, PreemptionFact fact) {
    Entry entry = entries.computeIfAbsent(fact.ref().name(), unused -> new Entry());
    if (!change.gone()) {
      store(entry, fact);
    } else if (entry.stored != null && entry.stored.uid().equals(fact.uid())) {
      entry.stored = null;
    }
    due.add(fact.ref().name());
  }

  /** Returns whether that was a write which lets evictions begin. */
  boolean apply(Outcome.PreemptionWritten outcome) {
    Entry entry = requireNonNull(entries.get(outcome.name()));
    Command.WritePreemption write = requireNonNull(entry.writing);
    entry.writing = null;
    entry.grounds = write.grounds() == null ? entry.grounds : null;
    inFlight--;
    entry.failure = outcome.failure();
    entry.failures = outcome.failure() == null ? 0 : entry.failures + 1;
    entry.nextTry =
        entry.failures == 0 ? Instant.MIN : timers.now().plus(Timers.backoff(entry.failures));
    if (outcome.stored() != null) {
      store(entry, outcome.stored());
    } else if (outcome.failure() == null && write.record() == null) {
      entry.stored = null;
    }
    due.add(outcome.name());
    return write.grounds() != null;
  }

  void flush() {
    for (String name : Sums.take(due)) {
      Entry entry = entries.get(name);
      if (entry == null || entry.writing != null) {
        continue;
      }
      if (entry.settled()) {
        entries.computeIfPresent(name, (same, kept) -> kept.wanted == null ? null : kept);
      } else if (timers.now().isBefore(entry.nextTry)) {
        timers.at("write/preemption/" + name, entry.nextTry, () -> due.add(name));
      } else {
        entry.writing =
            new Command.WritePreemption(name, entry.stored, entry.wanted, entry.grounds);
        inFlight++;
        outbox.send(entry.writing);
      }
    }
  }

  /** The watch can be behind the reply to a write. */
  private static void store(Entry entry, PreemptionFact fact) {
    if (entry.stored == null || !fact.stored().olderThan(entry.stored.stored())) {
      entry.stored = fact;
    }
  }
}
