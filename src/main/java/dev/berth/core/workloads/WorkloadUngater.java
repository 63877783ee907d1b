package dev.berth.core.workloads;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.core.commands.Outbox;
import dev.berth.core.commands.Outcome;
import dev.berth.core.filter.Cluster;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Reason;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.gang.Assignment;
import dev.berth.core.model.gang.WorkloadFact;
import dev.berth.core.model.pod.KueueMarks;
import dev.berth.core.pods.PodState;
import dev.berth.core.queue.QueueOrder;
import dev.berth.core.queue.QueueOrder.Stage;
import dev.berth.core.queue.SchedulingQueue;
import dev.berth.core.queue.Task;
import dev.berth.core.queue.Timers;
import dev.berth.core.topology.Member;
import dev.berth.core.topology.RankAssigner;
import dev.berth.core.topology.Ranks;
import java.time.Duration;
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

/**
 * Sends the pods of admitted Workloads to their domains.
 *
 * <p>A pod that is being released counts in its domain until the watch shows it there. A stale view
 * therefore cannot fill a slot twice, and no pass has to wait for the one before.
 */
public final class WorkloadUngater {
  private static final String HOSTNAME = "kubernetes.io/hostname";

  private final Duration delay;
  private final Cluster cluster;
  private final WorkloadCache workloads;
  private final SchedulingQueue queue;
  private final Timers timers;
  private final Outbox outbox;
  private final Map<String, PodState> inFlight = new HashMap<>();
  private final Map<Key, Set<String>> warned = new HashMap<>();

  public WorkloadUngater(
      Duration delay,
      Cluster cluster,
      WorkloadCache workloads,
      SchedulingQueue queue,
      Timers timers,
      Outbox outbox) {
    this.delay = delay;
    this.cluster = cluster;
    this.workloads = workloads;
    this.queue = queue;
    this.timers = timers;
    this.outbox = outbox;
  }

  public int size() {
    return inFlight.size();
  }

  /** Queues one pass, however many changes there were. */
  public void enqueue(Key key) {
    WorkloadFact workload = workloads.get(key);
    if (workload == null || workload.ref().kind() != ObjectKind.WORKLOAD) {
      warned.remove(key);
    } else {
      queue.put(
          Task.once(
              QueueOrder.of(Stage.RELEASE, workload.ref(), workload.created()), () -> pass(key)));
    }
  }

  public void apply(Outcome.DomainAssigned outcome) {
    PodState pod = inFlight.remove(outcome.pod());
    KueueMarks marks = pod == null ? null : pod.fact().kueue();
    if (pod == null || marks == null) {
      return;
    }
    WorkloadCache.Ungating state = workloads.ungating(pod);
    boolean asAsked = Objects.equals(state.assumed, outcome.selector());
    state.assumed = outcome.selector();
    workloads.domainChanged(pod);
    if (outcome.selector() == null) {
      state.backoffUntil = timers.now().plus(Timers.backoff(++state.failures));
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

    if (workload == null || !workloads.anyAwaitsDomain(key)) {
      return;
    }
    Map<String, List<PodState>> bySet = workloads.podsBySet(key);
    List<Instant> deadlines = new ArrayList<>();
    for (WorkloadFact.PodSet set : workload.sets()) {
      List<PodState> pods = bySet.getOrDefault(set.name(), List.of());
      if (pods.stream().anyMatch(workloads::awaitsDomain)) {
        assignSet(workload, set, pods, deadlines);
      }
    }
    timers.at(
        "workload/" + key,
        deadlines.stream().min(Comparator.naturalOrder()),
        () -> workloads.touch(key));
  }

  private void assignSet(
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
              pods.get(0).fact().ref().phrase() + " has an index offset that is not an integer");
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
        .domains()
        .forEach(
            (member, domain) ->
                release(
                    requireNonNull(members.get(member)), assignment.selector(domain), deadlines));
    result
        .held()
        .forEach(
            (member, condition) -> {
              PodState pod = requireNonNull(members.get(member));
              workloads.ungating(pod).releasableSince = null;
              tell(pod, condition);
            });
  }

  /**
   * A pod that is not due yet keeps its slot for this pass, so the choice is the same when it is.
   */
  private void release(PodState pod, Map<String, String> domain, List<Instant> deadlines) {
    WorkloadCache.Ungating state = workloads.ungating(pod);
    Instant now = timers.now();
    state.releasableSince = requireNonNullElse(state.releasableSince, now);
    Instant due = Collections.max(List.of(state.releasableSince.plus(delay), state.backoffUntil));
    if (now.isBefore(due)) {
      deadlines.add(due);
      return;
    }
    Map<String, String> selector = new HashMap<>(marks(pod).nodeSelector());
    selector.putAll(domain);
    state.assumed = Map.copyOf(selector);
    workloads.domainChanged(pod);
    inFlight.put(pod.fact().uid(), pod);
    outbox.send(pod.assignDomain(state.assumed));
  }

  /** Kueue lists failed nodes by name, and domains by the hostname label, which can differ. */
  private Predicate<List<String>> healthy(WorkloadFact workload, Assignment assignment) {
    int level = assignment.levels().indexOf(HOSTNAME);
    Set<String> failed = new HashSet<>();
    for (String name : workload.unhealthyNodes()) {
      NodeState node = cluster.node(name);
      failed.add(node == null ? name : node.node().labels().getOrDefault(HOSTNAME, name));
    }
    return domain -> level < 0 || !failed.contains(domain.get(level));
  }

  private void warn(WorkloadFact workload, String reason, WorkloadFact.PodSet set, String message) {
    if (warned
        .computeIfAbsent(workload.podsKey(), key -> new HashSet<>())
        .add(workload.uid() + reason + set.name())) {
      outbox.warn(workload.ref(), reason, "pod set " + set.name() + " " + message);
    }
  }

  private void tell(PodState pod, WaitingCondition condition) {
    WorkloadCache.Ungating state = workloads.ungating(pod);
    if (!state.told.equals(condition.reason())) {
      state.told = condition.reason();
      outbox.warn(pod.ref(), condition);
    }
  }

  private Member member(PodState pod) {
    KueueMarks marks = marks(pod);
    Map<String, String> assumed = marks.gated() ? workloads.ungating(pod).assumed : null;
    return new Member(
        pod.ref(),
        pod.fact().labels(),
        requireNonNullElse(assumed, marks.nodeSelector()),
        !marks.gated() || assumed != null,
        workloads.awaitsDomain(pod));
  }

  private static KueueMarks marks(PodState pod) {
    return requireNonNull(pod.fact().kueue());
  }
}
