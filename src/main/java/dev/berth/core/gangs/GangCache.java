package dev.berth.core.gangs;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.commands.Outbox;
import dev.berth.core.model.Change;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Index;
import dev.berth.core.model.Key;
import dev.berth.core.model.Owner;
import dev.berth.core.model.Reason;
import dev.berth.core.model.Sums;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.gang.OwnerFact;
import dev.berth.core.model.gang.Slot;
import dev.berth.core.model.gang.SlotSet;
import dev.berth.core.model.pod.GangKind;
import dev.berth.core.model.pod.GangMarks;
import dev.berth.core.model.template.PodDefaults;
import dev.berth.core.planning.Candidate;
import dev.berth.core.planning.GangPlanner;
import dev.berth.core.planning.Planners;
import dev.berth.core.pods.Owners;
import dev.berth.core.pods.PodDevices;
import dev.berth.core.pods.PodOwner;
import dev.berth.core.pods.PodState;
import dev.berth.core.pods.Pods;
import dev.berth.core.pods.Rosters;
import dev.berth.core.queue.Timers;
import dev.berth.core.topology.PodSet;
import dev.berth.core.topology.PodSets;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The gangs that Berth places itself, and which pods and nodes each has. */
public final class GangCache implements PodOwner {
  /** A wait that usually ends at once is explained only after this long. */
  public static final Duration BRIEF = Duration.ofSeconds(2);

  private static final int MAX_CHANGES_PER_SECOND = 200;

  private final Planners planners;
  private final Rosters rosters;
  private final Timers timers;
  private final Outbox outbox;

  /** What ties each pod to a gang, and that gang once its owner is known. */
  private final Map<PodState, GangMarks> marksOfPod = new HashMap<>();

  private final Map<PodState, Gang> gangOfPod = new HashMap<>();
  private final Owners owners;
  private final PodDevices devices;

  private final Map<Key, Gang> gangs = new HashMap<>();
  private final Index<String, Gang> byOwner = new Index<>();
  private final Index<String, Gang> byNode = new Index<>();

  /** By namespace, the pods whose owner is not known yet. */
  private final Index<String, PodState> orphans = new Index<>();

  private final Set<Gang> changed = new LinkedHashSet<>();
  private final PodDefaults defaults = new PodDefaults();
  private boolean kueueInstalled;
  private Consumer<Gang> listener = gang -> {};

  GangCache(Planners planners, Pods pods, Timers timers, Outbox outbox) {
    owners = pods.owners();
    devices = pods.devices();
    this.planners = planners;
    rosters = pods.reservations().rosters();
    this.timers = timers;
    this.outbox = outbox;
  }

  public Collection<Gang> all() {
    return gangs.values();
  }

  public @Nullable Gang get(Key key) {
    return gangs.get(key);
  }

  @Nullable OwnerFact owner(Gang gang) {
    return owners.get(gang.key.namespace(), gang.owner);
  }

  /** The same, with the gang's templates as admission will complete them. */
  @Nullable OwnerFact admittedOwner(Gang gang) {
    OwnerFact owner = owner(gang);
    return owner == null
        ? null
        : new Templates(defaults, planners.cluster().pricing(), devices)
            .admitted(owner, gang.staying().stream().map(PodState::decidedOn).toList());
  }

  /** Takes in a LimitRange or a RuntimeClass. */
  public void applyDefaults(Change change) {
    defaults.apply(change);
    touchPending();
  }

  /** Has each gang that has no slots looked at again. */
  public void touchPending() {
    gangs.values().stream().filter(gang -> !gang.placed()).forEach(this::touch);
  }

  public boolean kueueInstalled() {
    return kueueInstalled;
  }

  /** Every pod must be set again after this. */
  public void setKueueInstalled(boolean installed) {
    kueueInstalled = installed;
  }

  /** For a change that {@link Owners} has taken in. */
  public void ownerChanged(Change change, OwnerFact owner, boolean isNew) {
    if (isNew) {
      orphans.get(owner.namespace()).forEach(this::podChanged);
    }
    for (Gang gang : byOwner.get(owner.uid())) {
      gang.ownerGone = change.gone();
      touch(gang);
    }
  }

  @Override
  public void podChanged(PodState pod) {
    GangMarks marks = pod.active() ? pod.decidedOn().gang() : null;
    marks = marks != null && marks.queued() && kueueInstalled ? null : marks;
    GangMarks before = marks == null ? marksOfPod.remove(pod) : marksOfPod.put(pod, marks);
    if (before != null && !before.equals(marks)) {
      leave(pod);
    }
    if (marks != null && !gangOfPod.containsKey(pod)) {
      join(pod, marks);
    }
    Gang gang = gangOfPod.get(pod);
    if (gang != null) {
      gang.slots.setPod(pod, true);
      touch(gang);
    }
  }

  @Override
  public boolean releases(PodState pod) {
    return marksOfPod.containsKey(pod);
  }

  @Override
  public Optional<String> formerPayer(PodState pod) {
    Gang gang = gangOfPod.get(pod);
    boolean left = pod.user() == null && releases(pod) && (gang == null || !gang.slots.inSlot(pod));
    return left ? Optional.of("a slot that it has left") : Optional.empty();
  }

  public @Nullable Gang of(PodState pod) {
    return gangOfPod.get(pod);
  }

  /** What a gang's pods and owner ask for now. It must have a pod that is staying. */
  PodSets.Reading podSets(Gang gang) {
    return PodSets.of(
        planners.topology(),
        admittedOwner(gang),
        gang.staying().stream().map(PodState::decidedOn).toList());
  }

  /** The gang as a candidate, if it is known what it asks for. */
  public @Nullable Candidate candidate(Gang gang) {
    return !gang.staying().isEmpty() && podSets(gang) instanceof PodSets.Reading.Whole whole
        ? candidate(
            gang.holder(), whole.sets().stream().map(set -> set.withCount(set.least())).toList())
        : null;
  }

  GangPlanner candidate(Holder gang, List<PodSet> sets) {
    return planners.forGang(gang, sets.stream().map(set -> set.askedBy(gang)).toList());
  }

  /** Gives a gang slots that have been planned, and notes their domain. */
  void place(Gang gang, List<SlotSet> sets) {
    assign(gang, sets);
    Stream<String> nodes =
        sets.stream()
            .flatMap(set -> set.slots().stream())
            .filter(slot -> !slot.done())
            .map(Slot::node);
    gang.domain = planners.topology().describe(nodes.distinct().map(planners.cluster()::nodeFact));
  }

  /** The gang of this name, which is made if there is none. */
  Gang named(Key key, @Nullable Owner owner) {
    return gangs.computeIfAbsent(
        key,
        unused -> {
          Gang gang = new Gang(key, owner, new Slots(planners.cluster(), rosters));
          byOwner.set(owner == null ? null : owner.uid(), gang, true);
          return gang;
        });
  }

  /** Gives a gang other slots, or none. */
  void assign(Gang gang, List<SlotSet> sets) {
    if (gang.start == null && !sets.isEmpty()) {
      gang.begin(timers.now());
    }
    gang.slots.nodes().forEach(node -> byNode.set(node, gang, false));
    gang.slots.assign(gang.holder(), sets, gang.pods);
    gang.changes++;
    gang.unplaced = List.of();
    gang.ungrown = List.of();
    gang.slots.nodes().forEach(node -> byNode.set(node, gang, true));
    if (gang.owner != null && !sets.isEmpty()) {
      gang.size = sets.stream().mapToInt(SlotSet::size).sum();
    }
    gang.released = !sets.isEmpty() && (gang.released || !gang.slots.allVacant());
    if (sets.isEmpty()) {
      gang.warned.clear();
      gang.start = null;
      gang.domain = "";
      gang.noSlot = null;
    }
    touch(gang);
  }

  /** Forgets a gang that has no pods, no slots and no GPUGang. */
  void dropIfUnused(Gang gang) {
    if (gang.pods.isEmpty() && !gang.placed() && gang.stored == null && gang.writing == null) {
      gangs.remove(gang.key, gang);
      byOwner.set(gang.owner == null ? null : gang.owner.uid(), gang, false);
    }
  }

  /** For a change to a node's health, labels or classes. */
  public void nodeChanged(String node) {
    for (Gang gang : byNode.get(node)) {
      gang.slots.recharge(node);
      touch(gang);
    }
  }

  List<Gang> in(String namespace) {
    return gangs.values().stream().filter(gang -> gang.key.namespace().equals(namespace)).toList();
  }

  /** Tells a listener of each gang that may have changed. It must only take note. */
  public void onChange(Consumer<Gang> given) {
    listener = given;
  }

  void touch(Gang gang) {
    changed.add(gang);
    listener.accept(gang);
  }

  /** Notes whether a gang needs a slot that it does not have. */
  void setOutgrown(Gang gang, boolean outgrown) {
    if (gang.outgrown != outgrown) {
      gang.outgrown = outgrown;
      listener.accept(gang);
    }
  }

  /** Those of which something has changed since the last call. */
  List<Gang> takeChanged() {
    // A timer can outlive its gang, whose name may be another's by then.
    return Sums.take(changed).stream().filter(gang -> gang.equals(gangs.get(gang.key))).toList();
  }

  /**
   * Whether a gang's slots keep changing, so that it must leave others their turn. It is looked at
   * again within a second.
   */
  boolean mustPause(Gang gang) {
    Instant end = gang.changesSince.plusSeconds(1);
    if (!timers.now().isBefore(end)) {
      gang.changes = 0;
      gang.changesSince = timers.now();
    } else if (gang.changes > MAX_CHANGES_PER_SECOND) {
      timers.at("pause/" + gang.id(), end, () -> touch(gang));
      return true;
    }
    return false;
  }

  /**
   * Whether a wait that usually ends at once has lasted. The gang is looked at again when it has.
   */
  boolean briefWaitLasts(Gang gang) {
    gang.brieflyWaitingSince = requireNonNullElse(gang.brieflyWaitingSince, timers.now());
    Instant due = gang.brieflyWaitingSince.plus(BRIEF);
    if (timers.now().isBefore(due)) {
      timers.at(gang.id(), due, () -> touch(gang));
      return false;
    }
    return true;
  }

  /** Says why a gang waits, on it and on each waiting pod that has no reason of its own. */
  void tell(Gang gang, WaitingCondition condition) {
    gang.condition = condition;
    gang.recorded = true;
    gang.waiting().stream()
        .filter(PodState::ready)
        .forEach(pod -> outbox.conditions().show(pod.ref(), condition));
  }

  private void join(PodState pod, GangMarks marks) {
    String namespace = pod.ref().namespace();
    OwnerFact owner =
        marks.kind() == GangKind.PLAIN ? null : GangOwners.of(owners, namespace, marks);
    boolean orphan = owner == null && marks.kind() != GangKind.PLAIN;
    orphans.set(namespace, pod, orphan);
    timers.at(
        "owner/" + pod.fact().uid(),
        Optional.of(timers.now().plus(BRIEF)).filter(due -> orphan),
        () -> tellOrphan(pod, marks));
    if (!orphan) {
      Gang gang =
          named(
              new Key(namespace, GangOwners.gangName(marks, owner)),
              owner == null ? null : owner.self());
      gangOfPod.put(pod, gang);
      gang.pods.add(pod);
    }
  }

  private void leave(PodState pod) {
    orphans.set(pod.ref().namespace(), pod, false);
    timers.at("owner/" + pod.fact().uid(), Optional.empty(), () -> {});
    Gang gang = gangOfPod.remove(pod);
    if (gang != null) {
      gang.pods.remove(pod);
      gang.slots.setPod(pod, false);
      touch(gang);
    }
  }

  private void tellOrphan(PodState pod, GangMarks marks) {
    if (pod.fact().awaitsRelease() && pod.ready()) {
      outbox
          .conditions()
          .show(
              pod.ref(),
              Reason.OWNER_NOT_READY.because(
                  "its gang is defined by the %s %s, which does not exist, does not control this pod, or cannot be read by Berth"
                      .formatted(marks.kind().noun(), marks.name())));
    }
  }
}
