package dev.berth.core.placement;

import dev.berth.core.facts.GangFact;
import dev.berth.core.facts.GangRecord;
import dev.berth.core.facts.Key;
import dev.berth.core.facts.Owner;
import dev.berth.core.facts.PodFact;
import dev.berth.core.facts.WaitingCondition;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** What placement keeps about one gang. Its key is the name of its GPUGang. */
final class Gang {
  final Key key;
  final Slots slots;

  /** Its unfinished pods. */
  final Set<PodState> pods = new LinkedHashSet<>();

  /** Null for plain pods. */
  final @Nullable Owner owner;

  boolean ownerGone;

  int size;
  boolean released;
  String domain = "";
  @Nullable WaitingCondition condition;

  /** Whether it should have a GPUGang. */
  boolean recorded;

  /** That object, as it was last read or written. */
  @Nullable GangFact stored;

  Command.@Nullable WriteGang writing;
  @Nullable String writeFailure;
  int failures;
  Instant lastWrite = Instant.EPOCH;

  /** Since when it has waited for something that usually comes at once. */
  @Nullable Instant brieflyWaitingSince;

  final Set<String> warned = new HashSet<>();

  Gang(Key key, @Nullable Owner owner, Function<Key, Slots> slots) {
    this.key = key;
    this.owner = owner;
    this.slots = slots.apply(key);
  }

  /** Its id among waiters and holders. */
  String id() {
    return "gang/" + key;
  }

  boolean placed() {
    return !slots.sets().isEmpty();
  }

  /** Whether the API server has its slots, so that a new process would find them. */
  boolean confirmed() {
    GangRecord next = writing == null ? null : writing.record();
    return stored != null
        && stored.record().sets().equals(slots.sets())
        && (writing == null || (next != null && next.sets().equals(slots.sets())));
  }

  /** The pods that are not leaving, oldest first. */
  List<PodState> staying() {
    return pods.stream()
        .filter(pod -> !pod.fact.terminating())
        .sorted(Comparator.comparing(pod -> pod.fact, PodFact.oldestFirst()))
        .toList();
  }

  /** The pods that have no decision yet, oldest first. */
  List<PodState> waiting() {
    return pods.stream()
        .filter(pod -> pod.fact.awaitsRelease() && pod.assumed() == null)
        .sorted(Comparator.comparing(pod -> pod.fact, PodFact.oldestFirst()))
        .toList();
  }

  /** A gang is as old as its oldest pod, and as urgent as its most urgent. */
  Waiter.Rank rank() {
    return new Waiter.Rank(
        placed() ? Waiter.Turn.GATE : Waiter.Turn.ORDER,
        pods.stream().mapToInt(pod -> pod.fact.priority()).max().orElse(0),
        pods.stream().map(pod -> pod.fact.created()).min(Instant::compareTo).orElse(Instant.EPOCH),
        key,
        id());
  }

  @Nullable GangRecord record(List<String> hold) {
    return recorded
        ? new GangRecord(owner, size, released, domain, condition, slots.sets(), hold)
        : null;
  }
}
