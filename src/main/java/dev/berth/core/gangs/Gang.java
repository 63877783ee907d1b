package dev.berth.core.gangs;

import dev.berth.core.commands.Command;
import dev.berth.core.commands.ScaleUpNote;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Key;
import dev.berth.core.model.Owner;
import dev.berth.core.model.Ref;
import dev.berth.core.model.RunPolicy;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.gang.GangFact;
import dev.berth.core.model.gang.GangRecord;
import dev.berth.core.pods.PodState;
import dev.berth.core.queue.Obstacle;
import dev.berth.core.queue.QueueOrder;
import dev.berth.core.queue.QueueOrder.Place;
import dev.berth.core.topology.PodSet;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What the scheduler keeps about one gang. Its key is the name of its GPUGang. */
public final class Gang {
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

  /** Null while it has no slots. */
  GangRecord.@Nullable Start start;

  /** Whether the API server drops that from its GPUGang, as it does until the CRD is upgraded. */
  boolean startDropped;

  /** The ids of its units that are being evicted. Nothing is decided for it meanwhile. */
  final Set<String> evicting = new HashSet<>();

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

  /** Whether a pod of it needs a slot that it does not have, and why that cannot be found. */
  boolean outgrown;

  @Nullable WaitingCondition noSlot;

  /** What it last found no room for: its sets or the slots that lost their host, and new slots. */
  List<PodSet> unplaced = List.of();

  List<PodSet> ungrown = List.of();

  /** What may explain why it last found no slots. */
  List<Obstacle> obstacles = List.of();

  @Nullable ScaleUpNote note;

  /**
   * When it last gave up its slots to be planned afresh, and since when a volume has kept it from
   * running.
   */
  Instant startedOver = Instant.EPOCH;

  @Nullable Instant volumesAwaitedSince;

  /** How often its slots have changed since a time that is less than a second ago. */
  int changes;

  Instant changesSince = Instant.EPOCH;

  final Set<String> warned = new HashSet<>();

  Gang(Key key, @Nullable Owner owner, Slots slots) {
    this.key = key;
    this.owner = owner;
    this.slots = slots;
  }

  public Key key() {
    return key;
  }

  public @Nullable Owner owner() {
    return owner;
  }

  public Slots slots() {
    return slots;
  }

  /** What its GPUGang says, if it has one. */
  public @Nullable GangRecord storedRecord() {
    return stored == null ? null : stored.record();
  }

  /** Its GPUGang, if it has one. */
  public @Nullable Ref storedRef() {
    return stored == null ? null : stored.ref();
  }

  /** Its id in the queue and in the ledger. */
  public String id() {
    return Ref.ofGang(key).uid();
  }

  String growthId() {
    return "growth/" + key;
  }

  /**
   * A gang has the highest priority of its pods. It is as old as its oldest pod, or as its GPUGang
   * once its first pods have been replaced.
   */
  public Holder holder() {
    int priority = pods.stream().mapToInt(pod -> pod.fact().priority()).max().orElse(0);
    Optional<Instant> created =
        Stream.concat(
                pods.stream().map(pod -> pod.fact().created()),
                Stream.ofNullable(stored).map(GangFact::created))
            .min(Instant::compareTo);
    return new Holder(Ref.ofGang(key), priority, created.orElse(Instant.EPOCH), policy());
  }

  /** That of its oldest pod, as it was when the gang was placed. No gang is moved. */
  private RunPolicy policy() {
    RunPolicy oldest =
        pods.stream()
            .min(
                Comparator.comparing((PodState pod) -> pod.fact().terminating())
                    .thenComparing(PodState.OLDEST_FIRST))
            .map(pod -> pod.fact().holder().policy())
            .orElse(RunPolicy.USUAL);
    return start == null
        ? new RunPolicy(oldest.preemptible(), false, oldest.runTime(), oldest.evicts())
        : new RunPolicy(start.preemptible(), false, start.runTime(), oldest.evicts());
  }

  /**
   * Notes that it has just got its slots. If some pods run already, it is as old as they are, and
   * fixed only if they all are.
   */
  void begin(Instant now) {
    List<PodState> running =
        pods.stream().filter(pod -> pod.node() != null && !pod.fact().terminating()).toList();
    Holder holder = holder();
    boolean preemptible =
        running.isEmpty()
            ? holder.policy().preemptible()
            : running.stream().anyMatch(pod -> pod.fact().holder().policy().preemptible());
    Instant at = running.stream().map(PodState::started).min(Comparator.naturalOrder()).orElse(now);
    start =
        new GangRecord.Start(
            at.truncatedTo(ChronoUnit.MILLIS),
            holder.priority(),
            preemptible,
            preemptible ? holder.policy().runTime() : null);
  }

  public boolean placed() {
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
        .filter(pod -> !pod.fact().terminating())
        .sorted(PodState.OLDEST_FIRST)
        .toList();
  }

  /** The pods that have no decision yet, oldest first. */
  public List<PodState> waiting() {
    return pods.stream()
        .filter(pod -> pod.fact().awaitsRelease() && pod.assumed() == null)
        .sorted(PodState.OLDEST_FIRST)
        .toList();
  }

  public Place place() {
    return QueueOrder.ofGang(holder(), placed());
  }

  @Nullable GangRecord record(List<String> hold) {
    return recorded
        ? new GangRecord(
            owner,
            size,
            released,
            domain,
            condition == null ? null : ScaleUpNote.applied(note, condition),
            slots.sets(),
            hold,
            startDropped ? null : start)
        : null;
  }
}
