package dev.berth.core.placement;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.claims.Index;
import dev.berth.core.facts.Change;
import dev.berth.core.facts.GangKind;
import dev.berth.core.facts.GangMarks;
import dev.berth.core.facts.Key;
import dev.berth.core.facts.Owner;
import dev.berth.core.facts.OwnerFact;
import dev.berth.core.facts.Reason;
import dev.berth.core.facts.SlotSet;
import dev.berth.core.facts.WaitingCondition;
import dev.berth.core.ledger.Sums;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The gangs that Berth places itself, and which pods and nodes each has. */
final class Gangs {
  /** A wait that usually ends at once is explained only after this long. */
  static final Duration BRIEF = Duration.ofSeconds(2);

  private final Function<Key, Slots> newSlots;
  private final Timers timers;
  private final Conditions conditions;
  private final Owners owners = new Owners();

  private final Map<Key, Gang> gangs = new HashMap<>();
  private final Index<String, Gang> byOwner = new Index<>();
  private final Index<String, Gang> byNode = new Index<>();

  /** By namespace, the pods whose owner is not known yet. */
  private final Index<String, PodState> orphans = new Index<>();

  private final Set<Gang> changed = new LinkedHashSet<>();
  private boolean kueueInstalled;

  Gangs(Function<Key, Slots> newSlots, Timers timers, Conditions conditions) {
    this.newSlots = newSlots;
    this.timers = timers;
    this.conditions = conditions;
  }

  Collection<Gang> all() {
    return gangs.values();
  }

  @Nullable Gang get(Key key) {
    return gangs.get(key);
  }

  @Nullable OwnerFact owner(Gang gang) {
    return owners.get(gang.owner);
  }

  boolean kueueInstalled() {
    return kueueInstalled;
  }

  /** Every pod must be set again after this. */
  void setKueueInstalled(boolean installed) {
    kueueInstalled = installed;
  }

  void apply(Change change, OwnerFact owner) {
    if (owners.apply(change, owner)) {
      orphans.get(owner.namespace()).forEach(pod -> setPod(pod, true));
    }
    for (Gang gang : byOwner.get(owner.uid())) {
      gang.ownerGone = change.gone();
      touch(gang);
    }
  }

  /** Takes in a pod's new state, or its end. */
  void setPod(PodState pod, boolean present) {
    GangMarks marks = present && !pod.fact.finished() ? pod.decidedOn().gang() : null;
    marks = marks != null && marks.queued() && kueueInstalled ? null : marks;
    if (pod.marks != null && !pod.marks.equals(marks)) {
      leave(pod);
    }
    pod.marks = marks;
    if (marks != null && pod.gang == null) {
      join(pod, marks);
    }
    Gang gang = pod.gang;
    if (gang != null) {
      gang.slots.setPod(pod, true);
      touch(gang);
    }
  }

  /** The gang of this name, which is made if there is none. */
  Gang named(Key key, @Nullable Owner owner) {
    return gangs.computeIfAbsent(
        key,
        unused -> {
          Gang gang = new Gang(key, owner, newSlots);
          byOwner.set(owner == null ? null : owner.uid(), gang, true);
          return gang;
        });
  }

  /** Gives a gang other slots, or none. */
  void assign(Gang gang, List<SlotSet> sets) {
    gang.slots.nodes().forEach(node -> byNode.set(node, gang, false));
    gang.slots.assign(sets, gang.pods);
    gang.slots.nodes().forEach(node -> byNode.set(node, gang, true));
    gang.released = !sets.isEmpty() && (gang.released || !gang.slots.allVacant());
    if (sets.isEmpty()) {
      gang.warned.clear();
      gang.domain = "";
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
  void nodeChanged(String node) {
    for (Gang gang : byNode.get(node)) {
      gang.slots.recharge(node);
      touch(gang);
    }
  }

  List<Gang> in(String namespace) {
    return gangs.values().stream().filter(gang -> gang.key.namespace().equals(namespace)).toList();
  }

  void touch(Gang gang) {
    changed.add(gang);
  }

  /** Those of which something has changed since the last call. */
  List<Gang> takeChanged() {
    // A timer can outlive its gang, whose name may be another's by then.
    return Sums.take(changed).stream().filter(gang -> gang.equals(gangs.get(gang.key))).toList();
  }

  /**
   * Whether a wait that usually ends at once has lasted. The gang is looked at again when it has.
   */
  boolean briefWaitLasts(Gang gang) {
    gang.brieflyWaitingSince = requireNonNullElse(gang.brieflyWaitingSince, timers.now());
    Instant due = gang.brieflyWaitingSince.plus(BRIEF);
    if (timers.now().isBefore(due)) {
      timers.at(gang.id(), Optional.of(due), () -> touch(gang));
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
        .forEach(pod -> conditions.show(pod.fact.ref(), condition));
  }

  private void join(PodState pod, GangMarks marks) {
    String namespace = pod.fact.ref().namespace();
    OwnerFact owner = marks.kind() == GangKind.PLAIN ? null : owners.of(namespace, marks);
    boolean orphan = owner == null && marks.kind() != GangKind.PLAIN;
    orphans.set(namespace, pod, orphan);
    timers.at(
        "owner/" + pod.fact.uid(),
        Optional.of(timers.now().plus(BRIEF)).filter(due -> orphan),
        () -> tellOrphan(pod, marks));
    if (!orphan) {
      pod.gang =
          named(
              new Key(namespace, Owners.gangName(marks, owner)),
              owner == null ? null : owner.self());
      pod.gang.pods.add(pod);
    }
  }

  private void leave(PodState pod) {
    orphans.set(pod.fact.ref().namespace(), pod, false);
    timers.at("owner/" + pod.fact.uid(), Optional.empty(), () -> {});
    Gang gang = pod.gang;
    pod.gang = null;
    if (gang != null) {
      gang.pods.remove(pod);
      gang.slots.setPod(pod, false);
      touch(gang);
    }
  }

  private void tellOrphan(PodState pod, GangMarks marks) {
    if (pod.fact.awaitsRelease() && pod.ready()) {
      conditions.show(
          pod.fact.ref(),
          Reason.OWNER_NOT_READY.because(
              "its gang is defined by the %s %s, which does not exist, does not control this pod, or cannot be read by Berth"
                  .formatted(marks.kind().noun(), marks.name())));
    }
  }
}
