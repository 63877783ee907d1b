package dev.berth.core.autoscaling;

import dev.berth.core.commands.Placeholder;
import dev.berth.core.model.Resources;
import dev.berth.core.model.Share;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.device.DeviceAsk;
import dev.berth.core.model.pod.NodeRules;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.topology.TopologyGoal;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The pods that one placeholder stands for: one pod, the sharers of one GPU, or a set that needs
 * one host.
 */
final class Bundle {
  /** One GPU, in the unit of {@link #filled}. */
  static final long WHOLE_GPU = 1_000_000_000;

  /** What bundles must have in common to be one. */
  record Constraints(
      NodeRules rules, String together, String apart, ClassSpec.@Nullable Dra sharedFrom) {}

  final List<PodFact> pods = new ArrayList<>();

  /** The first is the one that the placeholder is named after. */
  final List<ScaleUp> waiters = new ArrayList<>();

  final @Nullable TopologyGoal goal;
  Constraints constraints;

  /** How many GPUs its shares need. */
  int sharedGpus;

  /**
   * How much of its one shared GPU is taken. Zero stands for shares of which that cannot be told.
   */
  long filled;

  Bundle(
      ScaleUp waiter,
      PodFact pod,
      @Nullable TopologyGoal goal,
      Constraints constraints,
      long gpuMib) {
    this.goal = goal;
    this.constraints = constraints;
    pods.add(pod);
    waiters.add(waiter);
    Share share = pod.demand().share();
    sharedGpus = share == null ? 0 : share.devices();
    if (share != null && (!share.byMemory() || share.memoryMib() <= gpuMib)) {
      filled =
          Math.max(
              1,
              share.byMemory()
                  ? share.memoryMib() * WHOLE_GPU / gpuMib
                  : share.fraction().multiply(BigDecimal.valueOf(WHOLE_GPU)).longValue());
    }
  }

  /** Whether it is one share that others could join. */
  boolean isSharer() {
    return sharedGpus == 1 && constraints.apart().isEmpty();
  }

  boolean hasRoomFor(Bundle sharer) {
    return (filled == 0) == (sharer.filled == 0) && filled + sharer.filled <= WHOLE_GPU;
  }

  /** Takes in another sharer of its GPU. */
  void share(Bundle sharer) {
    pods.addAll(sharer.pods);
    filled += sharer.filled;
    if (!sharer.waiters.get(0).equals(waiters.get(0))) {
      waiters.addAll(sharer.waiters);
    }
  }

  /** Takes in pods of the same gang that must be on its host. */
  void host(Bundle other) {
    pods.addAll(other.pods);
    sharedGpus += other.sharedGpus;
    NodeRules rules = other.constraints.rules();
    if (!rules.equals(constraints.rules())) {
      constraints =
          new Constraints(
              constraints.rules().and(rules.affinity()).requiring(rules.selector().requirements()),
              constraints.together(),
              constraints.apart(),
              constraints.sharedFrom() != null
                  ? constraints.sharedFrom()
                  : other.constraints.sharedFrom());
    }
  }

  /**
   * What its placeholder asks for.
   *
   * @param overdue whether no node has come in time, perhaps since none is large enough for all
   *     sharers
   */
  Placeholder.Spec spec(Resources reservationCost, boolean overdue) {
    List<PodFact> counted = counted(overdue);
    Resources requests = reservationCost.times(sharedGpus);
    List<DeviceAsk> devices = new ArrayList<>();
    if (constraints.sharedFrom() != null && sharedGpus > 0) {
      requests = requests.with(Resources.GPU, 0);
      devices.add(DeviceAsk.of("gpus", constraints.sharedFrom(), sharedGpus));
    }
    for (PodFact pod : counted) {
      requests = requests.plus(pod.demand().ofContainers());
      devices.addAll(pod.demand().devices().asks());
    }
    return new Placeholder.Spec(
        requests.with(Resources.PODS, 0),
        constraints.rules(),
        devices,
        constraints.together(),
        constraints.apart());
  }

  /** What a node must have free for that, with DRA devices as counts. */
  Resources needs(Resources reservationCost, boolean overdue) {
    return counted(overdue).stream()
        .map(pod -> pod.demand().requests())
        .reduce(reservationCost.times(sharedGpus), Resources::plus)
        .with(Resources.PODS, 1);
  }

  private List<PodFact> counted(boolean overdue) {
    return waiters.size() > 1 && (overdue || filled == 0) ? pods.subList(0, 1) : pods;
  }
}
