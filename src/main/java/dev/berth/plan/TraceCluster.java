package dev.berth.plan;

import static java.util.Objects.requireNonNull;

import dev.berth.core.explain.TraceScheduler;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Requirement;
import dev.berth.core.model.Resources;
import dev.berth.core.model.Selector;
import dev.berth.core.model.Share;
import dev.berth.core.model.cluster.DemandHistogram;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.NodeRules;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.pod.PodRules;
import dev.berth.core.planning.SchedulerConfig;
import dev.berth.core.score.Fgd;
import dev.berth.core.score.HistogramLearner;
import dev.berth.core.score.Policy;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.IntSupplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A trace's nodes in the real ledger. The ledger knows no card numbers, so they are kept here. */
final class TraceCluster {
  private static final String MODEL = "nvidia.com/gpu.product";

  /** Where a pod went. */
  record Seat(PodFact fact, Trace.Node node, List<Integer> cards) {}

  private final TraceScheduler scheduler;
  private final Map<String, Trace.Node> nodes = new HashMap<>();
  private final Map<Trace.Node, int[]> users = new HashMap<>();
  private final Map<String, Integer> cardOfGroup = new HashMap<>();
  private int arrivals;

  /** Ties go to the first name, so the nodes are named in a seeded order. */
  TraceCluster(Trace trace, SchedulerConfig rules, String policy, Random random) {
    List<Trace.Node> order = new ArrayList<>(trace.nodes());
    Collections.shuffle(order, random);
    List<NodeFact> facts = new ArrayList<>();
    for (Trace.Node node : order) {
      String name = Integer.toString(10_000_000 + facts.size());
      nodes.put(name, node);
      users.put(node, new int[node.gpus()]);
      Resources allocatable =
          resources(node.cpuMilli(), node.memoryMib(), node.gpus())
              .with(Resources.PODS, Integer.MAX_VALUE);
      facts.add(NodeFact.healthy(name, Map.of(MODEL, node.model()), allocatable));
    }
    Policy chosen = requireNonNull(Policy.byName().get(policy)).get();
    // The published baseline is told the whole trace in advance.
    DemandHistogram known =
        chosen instanceof Fgd
            ? HistogramLearner.of(trace.pods().stream().map(TraceCluster::demand).toList())
            : null;
    scheduler = new TraceScheduler(rules, chosen, facts, known);
  }

  PodFact fact(Trace.Pod pod) {
    return PodFact.asking(Integer.toString(++arrivals), demand(pod));
  }

  /** Null if the pod fits nowhere. */
  @Nullable Seat place(PodFact pod, boolean first) {
    Usage placed = first ? scheduler.arrive(pod) : scheduler.retry(pod);
    if (placed == null) {
      return null;
    }
    Trace.Node node = requireNonNull(nodes.get(placed.node()));
    int[] counts = requireNonNull(users.get(node));
    List<Integer> cards = new ArrayList<>();
    for (long i = 0; i < pod.demand().requests().get(Resources.GPU) + placed.groups().size(); i++) {
      IntSupplier unused =
          () ->
              IntStream.range(0, counts.length)
                  .filter(card -> counts[card] == 0)
                  .findFirst()
                  .orElseThrow();
      int card =
          placed.groups().isEmpty()
              ? unused.getAsInt()
              : cardOfGroup.computeIfAbsent(
                  placed.groups().get((int) i), group -> unused.getAsInt());
      counts[card]++;
      cards.add(card);
    }
    return new Seat(pod, node, cards);
  }

  void leave(Seat seat) {
    scheduler.leave(seat.fact());
    seat.cards().forEach(card -> requireNonNull(users.get(seat.node()))[card]--);
  }

  private static Demand demand(Trace.Pod pod) {
    boolean shares = pod.gpus() > 0 && pod.milli() < 1000;
    return new Demand(
        resources(pod.cpuMilli(), pod.memoryMib(), shares ? 0 : pod.gpus()).with(Resources.PODS, 1),
        shares ? Share.ofFraction(BigDecimal.valueOf(pod.milli(), 3), pod.gpus()) : null,
        null,
        pod.models().isEmpty()
            ? NodeRules.NONE
            : new NodeRules(
                new Selector(List.of(new Requirement(MODEL, "In", pod.models()))),
                List.of(),
                List.of()),
        PodRules.NONE,
        List.of(),
        List.of());
  }

  private static Resources resources(long cpuMilli, long memoryMib, long gpus) {
    return new Resources(
        Map.of(Resources.CPU, cpuMilli, Resources.MEMORY, memoryMib << 20, Resources.GPU, gpus));
  }
}
