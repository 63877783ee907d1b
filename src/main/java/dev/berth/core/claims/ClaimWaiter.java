package dev.berth.core.claims;

import static java.util.Objects.requireNonNull;

import dev.berth.core.filter.Cluster;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.model.Reason;
import dev.berth.core.model.Selector;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.claim.Rejection;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.cluster.Toleration;
import dev.berth.core.model.pod.NodeRules;
import dev.berth.core.planning.Blocked;
import dev.berth.core.planning.Candidate;
import dev.berth.core.planning.Plan;
import dev.berth.core.planning.Result;
import dev.berth.core.queue.BudgetObstacles;
import dev.berth.core.queue.Obstacle;
import dev.berth.core.queue.QueueOrder;
import dev.berth.core.queue.QueueOrder.Place;
import dev.berth.core.queue.QueueOrder.Stage;
import dev.berth.core.queue.SchedulingQueue;
import dev.berth.core.queue.TooFewGpus;
import dev.berth.core.queue.Waiter;
import java.util.Collection;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A claim in the queue that waits for GPUs for its own sake, and not for a VM or a pod. */
record ClaimWaiter(
    Place place,
    Object equivalenceKey,
    Claim claim,
    ClaimPlanners planners,
    ClaimWrites writes,
    SchedulingQueue queue)
    implements Waiter {
  /** A claim passes some taints that its class does not name. */
  private static final NodeRules ANY_NODE =
      new NodeRules(Selector.ALL, List.of(), List.of(new Toleration("", "Exists", "", "", null)));

  private record Needs(String namespace, String className, int count, List<Rejection> rejections) {}

  static ClaimWaiter of(
      Claim claim, ClaimPlanners planners, ClaimWrites writes, SchedulingQueue queue) {
    Needs needs =
        new Needs(
            claim.ref().namespace(), claim.className(), claim.count(), claim.status().rejections());
    return new ClaimWaiter(
        QueueOrder.of(Stage.NEW_DEMAND, claim.fact()), needs, claim, planners, writes, queue);
  }

  /** Finding a node is one look-up, so it gains nothing from knowing which nodes have changed. */
  @Override
  public @Nullable Blocked attempt(Collection<NodeState> changed) {
    Result result = planners.forClaim(claim).plan(planners.cluster(), planners.cluster().nodes());
    if (result instanceof Plan plan) {
      queue.holds().budgets().forget(claim.ref().uid());
      writes.place(List.of(claim), requireNonNull(plan.only().node()));
      return null;
    }
    return queue
        .preemptor()
        .blocked(
            List.of(candidate()),
            planners
                .successors()
                .explain(candidate(), (Blocked) result, planners.cluster().nodes()));
  }

  @Override
  public Candidate candidate() {
    return planners.forClaim(claim);
  }

  @Override
  public List<Obstacle> obstacles(Blocked blocked) {
    Cluster cluster = planners.cluster();
    ClassSpec gpuClass = cluster.classes().spec(claim.className());
    return Stream.ofNullable(
            gpuClass != null && gpuClass.dra() == null && Reason.CAPACITY.isOf(blocked.condition())
                ? new TooFewGpus(
                    gpuClass.resource(), claim.count(), 1, ANY_NODE, gpuClass.name(), null)
                : BudgetObstacles.of(cluster, candidate(), blocked.condition()))
        .toList();
  }

  @Override
  public boolean mayEvict() {
    return queue.preemptor().mayEvict(claim.holder());
  }

  @Override
  public void blocked(WaitingCondition condition) {
    queue
        .holds()
        .budgets()
        .blocked(
            planners.forClaim(claim), equivalenceKey, condition, () -> queue.retry(place.id()));
  }

  @Override
  public void tell(WaitingCondition condition) {
    writes.decide(claim, claim.status());
    writes.explain(claim, queue.holds().budgets().describe(claim.ref().uid(), condition));
  }
}
