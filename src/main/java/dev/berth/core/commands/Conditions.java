package dev.berth.core.commands;

import dev.berth.core.model.Ref;
import dev.berth.core.model.Sums;
import dev.berth.core.model.WaitingCondition;
import java.time.Instant;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the {@code Waiting} condition of each pod and claim equal to what the scheduler has to say.
 */
public final class Conditions {
  private static final class Entry {
    final Ref subject;

    /** False until a decision is made, so that a restart does not wipe what is there. */
    boolean decided;

    @Nullable WaitingCondition wanted;
    @Nullable WaitingCondition shown;
    Instant since = Instant.EPOCH;
    long generation;
    @Nullable ScaleUpNote note;

    Entry(Ref subject) {
      this.subject = subject;
    }

    /** What the object says, or is about to. */
    @Nullable WaitingCondition current() {
      return decided ? wanted : shown;
    }
  }

  private final Map<String, Entry> entries = new HashMap<>();
  private final Consumer<Command> out;
  private final InstantSource clock;
  private long newReasons;

  Conditions(Consumer<Command> out, InstantSource clock) {
    this.out = out;
    this.clock = clock;
  }

  /**
   * Takes in the condition as the watch shows it. A late write of an old condition is undone here.
   */
  public void observe(Ref subject, @Nullable WaitingCondition shown) {
    Entry entry = entries.get(subject.uid());
    if (!Objects.equals(entry == null ? null : entry.shown, shown)) {
      entry = entry(subject);
      entry.shown = shown;
      entry.note = entry.decided ? entry.note : ScaleUpNote.of(shown);
      repair(subject);
    }
  }

  /** Asks for the write again, if the object does not show what it should. */
  public void repair(Ref subject) {
    Entry entry = entries.get(subject.uid());
    if (entry != null && entry.decided && !Objects.equals(entry.wanted, entry.shown)) {
      write(subject, entry, false);
    }
    dropIfSettled(subject);
  }

  /** Returns whether the reason is a new one. */
  public boolean show(Ref pod, WaitingCondition condition) {
    return set(pod, condition, 0);
  }

  public void clear(Ref pod) {
    set(pod, null, 0);
  }

  /** Sets or clears a condition. Returns whether its reason is a new one. */
  public boolean set(Ref subject, @Nullable WaitingCondition plain, long generation) {
    if (plain == null && !entries.containsKey(subject.uid())) {
      return false;
    }
    Entry entry = entry(subject);
    WaitingCondition condition = noted(entry, plain);
    WaitingCondition before = entry.current();
    boolean newReason = want(entry, condition, generation);
    if (condition == null && entry.shown == null && before != null) {
      out.accept(new Command.Retract(subject));
    } else if (!Objects.equals(condition, before)) {
      write(subject, entry, newReason);
    }
    dropIfSettled(subject);
    return newReason;
  }

  /**
   * Notes a condition that goes out as part of another write, which leaves only its Event to be
   * made.
   */
  public void carried(Ref subject, @Nullable WaitingCondition condition, long generation) {
    if (entries.containsKey(subject.uid())) {
      out.accept(new Command.Retract(subject));
    }
    Entry entry = entry(subject);
    if (want(entry, noted(entry, condition), generation) && condition != null) {
      out.accept(new Command.Announce(subject, condition.reason(), condition.message()));
    }
    dropIfSettled(subject);
  }

  public void forget(Ref subject) {
    if (entries.remove(subject.uid()) != null) {
      newReasons++;
      out.accept(new Command.Retract(subject));
    }
  }

  /** The condition as the watch shows it. */
  public @Nullable WaitingCondition shown(String uid) {
    Entry entry = entries.get(uid);
    return entry == null ? null : entry.shown;
  }

  /** The uids of those that wait. */
  public Stream<String> waiting() {
    return entries.entrySet().stream()
        .filter(each -> each.getValue().current() != null)
        .map(Map.Entry::getKey);
  }

  /** Grows when anything begins or ceases to wait, or waits for another reason. */
  public long revision() {
    return newReasons;
  }

  /** Why a pod or a claim waits, without its note. Null if it does not. */
  public @Nullable WaitingCondition plain(String uid) {
    Entry entry = entries.get(uid);
    WaitingCondition condition = entry == null ? null : entry.current();
    return condition == null ? null : ScaleUpNote.without(condition);
  }

  public @Nullable ScaleUpNote note(String uid) {
    Entry entry = entries.get(uid);
    return entry == null ? null : entry.note;
  }

  /** Gives each pod and claim its note, by uid, or none. */
  public void setNotes(Map<String, ScaleUpNote> notes) {
    for (Entry entry : List.copyOf(entries.values())) {
      ScaleUpNote note = notes.get(entry.subject.uid());
      if (!Objects.equals(note, entry.note)) {
        entry.note = note;
        set(entry.subject, entry.current(), entry.generation);
      }
    }
  }

  /** How many objects wait, by reason. */
  public Map<String, Long> countByReason() {
    Map<String, Long> counts = new HashMap<>();
    for (Entry entry : entries.values()) {
      WaitingCondition condition = entry.current();
      if (condition != null) {
        Sums.add(counts, condition.reason(), 1);
      }
    }
    return counts;
  }

  private static @Nullable WaitingCondition noted(
      Entry entry, @Nullable WaitingCondition condition) {
    entry.note = entry.note != null && ScaleUpNote.isForRoom(condition) ? entry.note : null;
    return condition == null ? null : ScaleUpNote.applied(entry.note, condition);
  }

  private boolean want(Entry entry, @Nullable WaitingCondition condition, long generation) {
    WaitingCondition before = entry.current();
    boolean newReason =
        condition != null && (before == null || !before.reason().equals(condition.reason()));
    if (newReason || !entry.decided) {
      entry.since = clock.instant();
    }
    newReasons += newReason || condition == null ? 1 : 0;
    entry.decided = true;
    entry.wanted = condition;
    entry.generation = generation;
    return newReason;
  }

  private void write(Ref subject, Entry entry, boolean newReason) {
    out.accept(
        new Command.Explain(subject, entry.wanted, newReason, entry.since, entry.generation));
  }

  private Entry entry(Ref subject) {
    return entries.computeIfAbsent(subject.uid(), uid -> new Entry(subject));
  }

  private void dropIfSettled(Ref subject) {
    entries.computeIfPresent(
        subject.uid(), (uid, entry) -> entry.wanted == null && entry.shown == null ? null : entry);
  }
}
