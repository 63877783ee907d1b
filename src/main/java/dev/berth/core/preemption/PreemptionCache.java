package dev.berth.core.preemption;

import dev.berth.core.fairness.Fairness;
import dev.berth.core.fairness.Unit;
import dev.berth.core.fairness.Units;
import dev.berth.core.filter.Cluster;
import dev.berth.core.filter.KeptRoom;
import dev.berth.core.filter.Simulation;
import dev.berth.core.gangs.GangUnits;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Index;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Ref;
import dev.berth.core.model.RunPolicy;
import dev.berth.core.model.Sums;
import dev.berth.core.model.Tier;
import dev.berth.core.model.preemption.PreemptionRecord;
import dev.berth.core.model.preemption.PreemptionRecord.Move;
import dev.berth.core.model.preemption.PreemptionRecord.Room;
import dev.berth.core.model.preemption.PreemptionRecord.Victim;
import dev.berth.core.pods.PodState;
import dev.berth.core.pods.Pods;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** All preemptions, with the room that each keeps and the victims that it names held in force. */
final class PreemptionCache {
  private final Cluster cluster;
  private final Pods pods;
  private final UnitTracker tracker;
  private final GangUnits gangs;
  private final Map<String, Preemption> byWaiter = new LinkedHashMap<>();
  private final Map<String, Preemption> byName = new HashMap<>();
  private final Index<Tier, Preemption> planned = new Index<>();
  private final Index<String, Preemption> naming = new Index<>();

  /** By the name of a node, or the uid of a pod, claim, gang or controller. */
  private final Index<String, Preemption> watching = new Index<>();

  private final Set<Preemption> due = new LinkedHashSet<>();
  private long count;

  PreemptionCache(Cluster cluster, Pods pods, UnitTracker tracker, GangUnits gangs) {
    this.cluster = cluster;
    this.pods = pods;
    this.tracker = tracker;
    this.gangs = gangs;
    tracker.onChange(this::touchWatching);
    cluster
        .ledger()
        .onChange(
            node -> {
              if (!cluster.changes().simulating()) {
                touchWatching(node);
              }
            });
  }

  Collection<Preemption> all() {
    return Collections.unmodifiableCollection(byWaiter.values());
  }

  @Nullable Preemption of(String waiter) {
    return byWaiter.get(waiter);
  }

  @Nullable Preemption named(String name) {
    return byName.get(name);
  }

  /**
   * Those that are only planned, for waiters of a tier below this one. An outsider's is in no tier.
   */
  List<Preemption> plannedBelow(Tier tier) {
    return Stream.of(Tier.SPARE, Tier.FAIR)
        .filter(lower -> lower.isBelow(tier))
        .flatMap(lower -> planned.get(lower).stream())
        .toList();
  }

  boolean hasPlannedBelow(Tier tier) {
    return Stream.of(Tier.SPARE, Tier.FAIR)
        .anyMatch(lower -> lower.isBelow(tier) && planned.has(lower));
  }

  /** Those that keep room on a node, or have a victim there. */
  List<Preemption> near(String node) {
    return watching.get(node);
  }

  Preemption add(PreemptionRecord record, Instant now) {
    Preemption preemption = new Preemption(++count, record, now);
    byWaiter.put(preemption.waiter(), preemption);
    byName.put(preemption.name, preemption);
    return preemption;
  }

  /** Those that may have counted on it are looked at again. */
  void remove(Preemption preemption) {
    byWaiter.remove(preemption.waiter());
    byName.remove(preemption.name);
    suspend(preemption);
    watch(preemption, Set.of());
    Stream.of(Tier.values()).forEach(tier -> planned.set(tier, preemption, false));
    preemption.record.room().forEach(room -> touchWatching(room.node()));
    preemption.record.victims().stream()
        .filter(Victim::isGang)
        .forEach(victim -> gangs.setEvicting(victim, false));
    due.remove(preemption);
  }

  void touch(Preemption preemption) {
    if (preemption.equals(byName.get(preemption.name))) {
      due.add(preemption);
    }
  }

  /** The one to look at next: of those that have lost room, the latest should give way. */
  List<Preemption> takeDue() {
    return Sums.take(due).stream()
        .sorted(
            Comparator.comparing((Preemption each) -> !each.planned())
                .thenComparing(each -> each.record.tier())
                .thenComparing(Preemption.OLDEST_FIRST.reversed()))
        .toList();
  }

  /** The waiter, while it could use its room. */
  @Nullable Holder waiting(Preemption preemption) {
    Units.Waiting waiting =
        preemption.over || preemption.forgotten
            ? null
            : cluster.fairness().units().waiting(preemption.waiter());
    return waiting == null || waiting.least().isEmpty() ? null : waiting.holder();
  }

  /** Puts a preemption into force as its record now stands. */
  void publish(Preemption preemption) {
    PreemptionRecord record = preemption.record;
    Set<String> named =
        record.victims().stream()
            .flatMap(
                victim ->
                    Stream.concat(
                        unitsOf(preemption, victim).stream(), victim.pods().stream().map(Ref::uid)))
            .collect(Collectors.toSet());
    name(preemption, named);
    keep(preemption, entries(preemption));
    Stream.of(Tier.values())
        .forEach(
            tier -> planned.set(tier, preemption, preemption.planned() && tier == record.tier()));
    Set<String> watched = new HashSet<>(named);
    watched.add(preemption.waiter());
    record.victims().forEach(victim -> watched.add(victim.unit().uid()));
    preemption.successors.values().forEach(pod -> watched.add(pod.fact().uid()));
    for (Room room : record.room()) {
      watched.add(room.node());
      Stream.ofNullable(room.move()).forEach(move -> watched.add(move.controller()));
    }
    watch(preemption, watched);
  }

  /** Gives the result of a question that is asked as if these preemptions were absent. */
  <T extends @Nullable Object> T without(Collection<Preemption> absent, Supplier<T> question) {
    try (Simulation quiet = new Simulation(cluster)) {
      try {
        absent.forEach(this::suspend);
        quiet.cluster().fairness().shares().refresh();
        return question.get();
      } finally {
        absent.forEach(this::publish);
        quiet.cluster().fairness().shares().refresh();
      }
    }
  }

  /** The ids of the units that a victim is now. A gang that has been placed again is none. */
  List<String> unitsOf(Preemption preemption, Victim victim) {
    if (!victim.isGang()) {
      return List.of(victim.unit().uid());
    }
    if (!preemption.mayHaveSlots(victim) || !gangs.hasSlots(victim, !preemption.planned())) {
      return List.of();
    }
    return victim.slots().isEmpty()
        ? tracker.unitsOf(victim.unit())
        : List.of(Unit.idOf(victim.unit().uid(), victim.slots()));
  }

  /** The ids of the ledger entries of its victims. */
  private Set<String> entriesOf(Preemption preemption) {
    return preemption.record.victims().stream()
        .flatMap(
            victim ->
                Stream.concat(
                    unitsOf(preemption, victim).stream()
                        .flatMap(id -> Stream.ofNullable(cluster.fairness().units().get(id)))
                        .flatMap(ranked -> ranked.unit().entries().stream()),
                    victim.pods().stream().map(Ref::uid)))
        .collect(Collectors.toCollection(LinkedHashSet::new));
  }

  private void suspend(Preemption preemption) {
    name(preemption, Set.of());
    keep(preemption, List.of());
  }

  private List<KeptRoom.Entry> entries(Preemption preemption) {
    PreemptionRecord record = preemption.record;
    List<KeptRoom.Entry> entries = new ArrayList<>();
    Holder waiter = waiting(preemption);
    if (waiter != null && !preemption.room().isEmpty()) {
      Set<String> victims = entriesOf(preemption);
      PodState pod = pods.get(waiter.uid());
      entries.add(
          entry(
              preemption,
              waiter,
              record.tier(),
              preemption.room(),
              victims,
              preemption.moves() ? Set.of() : victims,
              pod));
    }
    for (Room room : record.room()) {
      Move move = room.move();
      if (move != null) {
        PodState successor = preemption.successors.get(move.pod());
        Holder holder =
            successor != null
                ? successor.fact().holder()
                : new Holder(
                    new Ref(ObjectKind.POD, "successor/" + move.pod().uid(), move.pod().key()),
                    0,
                    Instant.EPOCH,
                    RunPolicy.USUAL);
        Tier tier =
            record.victims().stream()
                .filter(victim -> victim.unit().equals(move.pod()))
                .map(Victim::tier)
                .findAny()
                .orElse(Tier.SPARE);
        entries.add(
            entry(
                preemption,
                holder,
                tier,
                List.of(room),
                Set.of(),
                Set.of(move.pod().uid()),
                successor));
      }
    }
    return entries;
  }

  private KeptRoom.Entry entry(
      Preemption preemption,
      Holder holder,
      Tier tier,
      List<Room> rooms,
      Set<String> victims,
      Set<String> refunds,
      @Nullable PodState pod) {
    List<Usage> usages = new ArrayList<>();
    for (Room room : rooms) {
      usages.add(
          Usage.planned(
              "room/" + holder.uid() + "/" + usages.size(),
              holder,
              room.demand(),
              room.node(),
              room.groups(),
              cluster.pricing().onNode(room.demand(), room.node())));
    }
    return new KeptRoom.Entry(
        holder,
        tier,
        preemption.order,
        !preemption.planned(),
        preemption.record.notBefore(),
        usages,
        victims,
        refunds,
        pod == null ? null : pod.fact());
  }

  private void keep(Preemption preemption, List<KeptRoom.Entry> entries) {
    Fairness fairness = cluster.fairness();
    for (Holder before : preemption.keptFor) {
      if (entries.stream().noneMatch(entry -> entry.waiter().uid().equals(before.uid()))) {
        cluster.kept().put(before.uid(), null);
        fairness.promise(before, Tier.SPARE, Map.of(), false);
      }
    }
    for (KeptRoom.Entry entry : entries) {
      cluster.kept().put(entry.waiter().uid(), entry);
      fairness.promise(
          entry.waiter(),
          entry.tier(),
          fairness.pools().heldBy(entry.room().stream()),
          entry.evicting());
    }
    preemption.keptFor = entries.stream().map(KeptRoom.Entry::waiter).toList();
  }

  private void name(Preemption preemption, Set<String> named) {
    for (Set<String> ids : List.of(preemption.named, named)) {
      for (String id : ids) {
        naming.set(id, preemption, named.contains(id));
        cluster.fairness().units().setVictim(id, naming.has(id));
        Stream.ofNullable(pods.get(id)).forEach(pod -> pod.setVictim(naming.has(id)));
      }
    }
    preemption.named = named;
  }

  private void watch(Preemption preemption, Set<String> watched) {
    preemption.watched.forEach(id -> watching.set(id, preemption, watched.contains(id)));
    watched.forEach(id -> watching.set(id, preemption, true));
    preemption.watched = watched;
  }

  private void touchWatching(String id) {
    if (watching.has(id)) {
      due.addAll(watching.get(id));
    }
  }
}
