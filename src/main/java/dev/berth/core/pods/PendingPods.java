package dev.berth.core.pods;

import dev.berth.core.commands.Outbox;
import dev.berth.core.model.Owner;
import dev.berth.core.model.RunPolicy;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.KueueMarks;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.planning.Planners;
import dev.berth.core.queue.QueueOrder;
import dev.berth.core.queue.SchedulingQueue;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Makes the queue's entry for each gated pod that is placed by itself. */
record PendingPods(
    Planners planners,
    SchedulingQueue queue,
    Attempts attempts,
    HistogramUpdates histogram,
    ReplicaPlanner replicas,
    Outbox outbox) {
  private record Needs(
      String namespace,
      String scheduler,
      @Nullable Owner owner,
      Demand demand,
      @Nullable KueueMarks kueue,
      @Nullable String podGroup,
      int priority,
      RunPolicy policy,
      List<String> hold) {}

  PodWaiter waiter(PodState pod) {
    PodFact fact = pod.fact;
    Needs needs =
        new Needs(
            fact.ref().namespace(),
            fact.scheduling().scheduler(),
            fact.controller(),
            fact.demand(),
            fact.kueue(),
            fact.podGroup(),
            fact.priority(),
            fact.holder().policy(),
            queue.holds().nodes(fact.uid()));
    return new PodWaiter(QueueOrder.of(fact, false), needs, pod, this);
  }
}
