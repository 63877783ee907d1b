package dev.berth.core.pods;

import dev.berth.core.commands.Command;
import dev.berth.core.commands.Placement;
import dev.berth.core.filter.Cluster;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.planning.Blocked;
import dev.berth.core.planning.Candidate;
import dev.berth.core.planning.Plan;
import dev.berth.core.planning.Planners;
import dev.berth.core.planning.Result;
import dev.berth.core.queue.HoldCandidate;
import dev.berth.core.queue.Holds;
import dev.berth.core.queue.Obstacle;
import dev.berth.core.queue.PodObstacles;
import dev.berth.core.queue.QueueOrder.Place;
import dev.berth.core.queue.SchedulingQueue;
import dev.berth.core.queue.Waiter;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** A gated pod in the queue that no {@link PodOwner} releases. */
record PodWaiter(Place place, Object equivalenceKey, PodState pod, PendingPods pending)
    implements Waiter, HoldCandidate {
  @Override
  public Candidate candidate() {
    return pending.planners().forPod(pod.fact);
  }

  @Override
  public @Nullable Blocked attempt(Collection<NodeState> nodes) {
    Cluster cluster = pending.planners().cluster();
    boolean replaces = pending.replicas().replaces(pod);
    Result result = replaces ? pending.replicas().take(pod) : candidate().plan(cluster, nodes);
    if (result instanceof Plan plan) {
      long gpuMib = cluster.pricing().gpuMib(plan.only().node());
      pending.histogram().learn(pod, OptionalLong.of(gpuMib));
      pending.attempts().begin(pod, Placement.of(plan.only(), gpuMib));
      pending.outbox().announceBackfill(cluster, pod.fact.holder(), pod.ref());
      return null;
    }
    pending.histogram().learn(pod, OptionalLong.empty());
    Blocked blocked =
        replaces
            ? (Blocked) result
            : pending.replicas().successors().explain(candidate(), (Blocked) result, nodes);
    return pending.replicas().succeeds(pod)
        ? blocked
        : pending.queue().preemptor().blocked(List.of(candidate()), blocked);
  }

  @Override
  public void blocked(WaitingCondition condition) {
    SchedulingQueue queue = pending.queue();
    queue
        .holds()
        .budgets()
        .blocked(candidate(), equivalenceKey, condition, () -> queue.retry(place.id()));
  }

  /**
   * What a Workload's pod is charged depends on the others, so it is like no other pod. Nor is one
   * that replaces another.
   */
  @Override
  public Object gpuKey() {
    PodFact fact = pod.fact;
    List<String> hold = pending.queue().holds().nodes(fact.uid());
    return fact.workload() != null
            || !fact.scheduling().isNative()
            || pending.replicas().replaces(pod)
        ? equivalenceKey
        : List.of(
            fact.ref().namespace(),
            fact.demand().devicesOnly(),
            fact.priority(),
            fact.holder().policy(),
            hold);
  }

  @Override
  public @Nullable Blocked planGpusOnly(Collection<NodeState> nodes) {
    if (pending.replicas().replaces(pod)
        || pending.queue().preemptor().mayEvict(pod.fact.holder())) {
      return null;
    }
    Planners planners = pending.planners();
    Result result = planners.forPod(pod.fact.devicesOnly()).plan(planners.cluster(), nodes);
    return result instanceof Blocked blocked ? blocked : null;
  }

  @Override
  public List<Obstacle> obstacles(Blocked blocked) {
    return pending.replicas().replaces(pod)
        ? List.of()
        : PodObstacles.of(pending.planners().cluster(), candidate(), pod.fact, blocked);
  }

  @Override
  public boolean mayEvict() {
    return pending.queue().preemptor().mayEvict(pod.fact.holder());
  }

  @Override
  public Map<String, String> labels() {
    return pod.fact.labels();
  }

  @Override
  public void tell(WaitingCondition condition) {
    Holds holds = pending.queue().holds();
    WaitingCondition why =
        holds.budgets().describe(place.id(), pending.replicas().describe(pod, condition));
    pending
        .outbox()
        .conditions()
        .show(pod.ref(), candidate().resourceToHold().isPresent() ? holds.waits(this, why) : why);
  }

  @Override
  public void holdChanged(List<String> nodes) {
    pending.outbox().send(new Command.StoreHold(pod.ref(), nodes.isEmpty() ? null : nodes.get(0)));
    if (pending.queue().has(pod.fact.uid())) {
      pending.queue().put(pending.waiter(pod));
    }
  }
}
