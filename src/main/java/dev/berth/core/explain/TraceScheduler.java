package dev.berth.core.explain;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.filter.Simulation;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Change;
import dev.berth.core.model.cluster.DemandHistogram;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.planning.Plan;
import dev.berth.core.planning.Planners;
import dev.berth.core.planning.SchedulerConfig;
import dev.berth.core.scheduler.Scheduler;
import dev.berth.core.score.Policy;
import java.time.Instant;
import java.util.List;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** The ledger and the choice of nodes with nothing around them, for replaying a trace. */
public final class TraceScheduler {
  private final Planners planners;
  private final boolean learning;
  private int groups;

  /** A policy that is given a histogram knows the demand in advance, and learns nothing. */
  public TraceScheduler(
      SchedulerConfig config,
      Policy policy,
      List<NodeFact> nodes,
      @Nullable DemandHistogram known) {
    planners = new Scheduler(config, policy, () -> Instant.EPOCH, () -> "g" + ++groups).planners();
    learning = known == null;
    planners.packer().startFrom(requireNonNullElse(known, DemandHistogram.NONE));
    nodes.forEach(node -> planners.cluster().apply(Change.seen(node)));
  }

  /** Places a pod that has just come, or returns null if it fits nowhere. */
  public @Nullable Usage arrive(PodFact pod) {
    Usage usage = retry(pod);
    if (learning) {
      planners.packer().learn(pod.demand(), OptionalLong.empty());
    }
    return usage;
  }

  public @Nullable Usage retry(PodFact pod) {
    Plan plan;
    try (Simulation simulation = new Simulation(planners.cluster())) {
      plan = planners.forPod(pod).planByCachedScores(simulation);
    }
    Usage usage = plan == null ? null : plan.only();
    planners.cluster().ledger().replace(pod.uid(), usage);
    return usage;
  }

  public void leave(PodFact pod) {
    planners.cluster().ledger().replace(pod.uid(), null);
  }
}
