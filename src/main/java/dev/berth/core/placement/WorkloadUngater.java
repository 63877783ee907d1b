package dev.berth.core.placement;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.core.facts.Assignment;
import dev.berth.core.facts.Key;
import dev.berth.core.facts.KueueMarks;
import dev.berth.core.facts.ObjectKind;
import dev.berth.core.facts.Reason;
import dev.berth.core.facts.WaitingCondition;
import dev.berth.core.facts.WorkloadFact;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ranks.Member;
import dev.berth.core.ranks.RankAssigner;
import dev.berth.core.ranks.Ranks;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Sends the pods of admitted Workloads to their domains.
 *
 * <p>A pod that is being released counts in its domain until the watch shows it there. A stale view
 * therefore cannot fill a slot twice, and no pass has to wait for the one before.
 */
final class WorkloadUngater {
  private static final String HOSTNAME = "kubernetes.io/hostname";

  /** What is remembered about a pod while it has Kueue's gate. */
  static final class Seat {
    /** The selector that it has been given, or is being given. */
    @Nullable Map<String, String> assumed;

    @Nullable Instant releasableSince;
    Instant restsUntil = Instant.MIN;
    int failures;

    /** The reason of its latest Event. */
    String told = "";
  }

  private final Parts parts;
  private final Workloads workloads;
  private final Map<String, PodState> inFlight = new HashMap<>();
  private final Map<Key, Set<String>> warned = new HashMap<>();

  WorkloadUngater(Parts parts) {
    this.parts = parts;
    this.workloads = parts.workloads();
  }

  int size() {
    return inFlight.size();
  }

  /** Queues one pass, however many changes there were. */
  void queue(Key key) {
    WorkloadFact workload = workloads.get(key);
    if (workload == null || workload.ref().kind() != ObjectKind.WORKLOAD) {
      warned.remove(key);
    } else {
      parts
          .waiters()
          .put(
              Task.once(
                  Waiter.Rank.of(Waiter.Turn.GATE, workload.ref(), workload.created()),
                  () -> pass(key)));
    }
  }

  void apply(Outcome.DomainAssigned outcome) {
    PodState pod = inFlight.remove(outcome.pod());
    KueueMarks marks = pod == null ? null : pod.fact.kueue();
    if (pod == null || marks == null) {
      return;
    }
    Seat seat = seat(pod);
    boolean asAsked = Objects.equals(seat.assumed, outcome.selector());
    seat.assumed = outcome.selector();
    workloads.seatChanged(pod);
    if (outcome.selector() == null) {
      seat.restsUntil = parts.timers().now().plus(Timers.rest(++seat.failures));
    }
    if (outcome.failure() != null) {
      tell(pod, Reason.writeFailed(outcome.failure()));
    }
    if (!asAsked) {
      workloads.touch(marks.workload());
    }
  }

  private void pass(Key key) {
    WorkloadFact workload = workloads.get(key);

    if (workload == null || !workloads.anyUnseated(key)) {
      return;
    }
    Map<String, List<PodState>> bySet = workloads.podsBySet(key);
    List<Instant> deadlines = new ArrayList<>();
    for (WorkloadFact.PodSet set : workload.sets()) {
      List<PodState> pods = bySet.getOrDefault(set.name(), List.of());
      if (pods.stream().anyMatch(WorkloadUngater::waits)) {
        seatSet(workload, set, pods, deadlines);
      }
    }
    parts
        .timers()
        .at(
            "workload/" + key,
            deadlines.stream().min(Comparator.naturalOrder()),
            () -> workloads.touch(key));
  }

  private void seatSet(
      WorkloadFact workload,
      WorkloadFact.PodSet set,
      List<PodState> pods,
      List<Instant> deadlines) {
    String written = marks(pods.get(0)).indexOffset();
    OptionalInt offset = written == null ? OptionalInt.of(0) : Ranks.integer(written);
    Assignment assignment = set.assignment();
    if (set.problem() != null || (assignment != null && offset.isEmpty())) {
      String cause =
          requireNonNullElse(
              set.problem(),
              pods.get(0).fact.ref().phrase() + " has an index offset that is not an integer");
      warn(workload, "InvalidPodSet", set, "is held back: " + cause);
      return;
    }
    if (assignment == null) {
      return;
    }
    Map<Member, PodState> members = new LinkedHashMap<>();
    pods.forEach(pod -> members.put(member(pod), pod));
    RankAssigner.Plan plan =
        new RankAssigner.Plan(
            assignment,
            set.count(),
            set.indexing(),
            (long) offset.getAsInt() + workload.groupOffset(set),
            assignment);
    RankAssigner.Result result =
        RankAssigner.of(plan, List.copyOf(members.keySet()), healthy(workload, assignment));
    if (result.unranked() != null) {
      warn(workload, "Unranked", set, "is placed without regard to rank: " + result.unranked());
    }
    result
        .seats()
        .forEach(
            (member, domain) ->
                release(
                    requireNonNull(members.get(member)), assignment.selector(domain), deadlines));
    result
        .held()
        .forEach(
            (member, condition) -> {
              PodState pod = requireNonNull(members.get(member));
              seat(pod).releasableSince = null;
              tell(pod, condition);
            });
  }

  /**
   * A pod that is not due yet keeps its slot for this pass, so the choice is the same when it is.
   */
  private void release(PodState pod, Map<String, String> domain, List<Instant> deadlines) {
    Seat seat = seat(pod);
    Instant now = parts.timers().now();
    seat.releasableSince = requireNonNullElse(seat.releasableSince, now);
    Instant due =
        Collections.max(
            List.of(seat.releasableSince.plus(parts.rules().ungateDelay()), seat.restsUntil));
    if (now.isBefore(due)) {
      deadlines.add(due);
      return;
    }
    Map<String, String> selector = new HashMap<>(marks(pod).nodeSelector());
    selector.putAll(domain);
    seat.assumed = Map.copyOf(selector);
    workloads.seatChanged(pod);
    inFlight.put(pod.fact.uid(), pod);
    parts.out().accept(new Command.AssignDomain(pod.fact, pod.version, seat.assumed, pod.since));
  }

  /** Kueue lists failed nodes by name, and domains by the hostname label, which can differ. */
  private Predicate<List<String>> healthy(WorkloadFact workload, Assignment assignment) {
    int level = assignment.levels().indexOf(HOSTNAME);
    Set<String> failed = new HashSet<>();
    for (String name : workload.unhealthyNodes()) {
      NodeState node = parts.cluster().ledger().node(name);
      failed.add(node == null ? name : node.node().labels().getOrDefault(HOSTNAME, name));
    }
    return domain -> level < 0 || !failed.contains(domain.get(level));
  }

  private void warn(WorkloadFact workload, String reason, WorkloadFact.PodSet set, String message) {
    if (warned
        .computeIfAbsent(workload.podsKey(), key -> new HashSet<>())
        .add(workload.uid() + reason + set.name())) {
      parts
          .out()
          .accept(
              new Command.Announce(
                  workload.ref(), reason, "pod set " + set.name() + " " + message));
    }
  }

  private void tell(PodState pod, WaitingCondition condition) {
    Seat seat = seat(pod);
    if (!seat.told.equals(condition.reason())) {
      seat.told = condition.reason();
      parts
          .out()
          .accept(new Command.Announce(pod.fact.ref(), condition.reason(), condition.message()));
    }
  }

  private static Member member(PodState pod) {
    KueueMarks marks = marks(pod);
    Map<String, String> assumed = marks.gated() ? seat(pod).assumed : null;
    return new Member(
        pod.fact.ref(),
        pod.fact.labels(),
        requireNonNullElse(assumed, marks.nodeSelector()),
        !marks.gated() || assumed != null,
        waits(pod));
  }

  static boolean waits(PodState pod) {
    KueueMarks marks = pod.fact.kueue();
    return marks != null && marks.gated() && !pod.fact.terminating() && seat(pod).assumed == null;
  }

  private static Seat seat(PodState pod) {
    if (pod.seat == null) {
      pod.seat = new Seat();
    }
    return pod.seat;
  }

  private static KueueMarks marks(PodState pod) {
    return requireNonNull(pod.fact.kueue());
  }
}
