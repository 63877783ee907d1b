package dev.berth.core.placement;

import static java.util.Objects.requireNonNull;

import dev.berth.core.claims.Orders;
import dev.berth.core.facts.Charge;
import dev.berth.core.facts.ClassSpec;
import dev.berth.core.facts.Demand;
import dev.berth.core.facts.PodFact;
import dev.berth.core.facts.Quantities;
import dev.berth.core.facts.Reason;
import dev.berth.core.facts.Resources;
import dev.berth.core.facts.Share;
import dev.berth.core.facts.WaitingCondition;
import dev.berth.core.fit.Cluster;
import dev.berth.core.fit.Room;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.Quota;
import dev.berth.core.ledger.SharedGpu;
import dev.berth.core.packing.Offer;
import dev.berth.core.sharing.GpuLabels;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** Whether a pod's class and budgets allow it, before and after its node is known. */
final class PodQuota {
  private final Cluster cluster;
  private final PodUsages usages;
  private final WorkloadCharges workloads;
  private final PodFact pod;
  private final Demand demand;
  private final Quota quota;
  private final Map<WorkloadCharges.Bill, Optional<WaitingCondition>> verdicts = new HashMap<>();

  PodQuota(PodFact pod, Cluster cluster, PodUsages usages, WorkloadCharges workloads) {
    this.pod = pod;
    this.workloads = workloads;
    this.cluster = cluster;
    this.usages = usages;
    demand = pod.demand();
    quota = cluster.ledger().budgets().quota(pod.ref().namespace());
  }

  /** Why the pod can have no node at all: its class, or the least that it could be charged. */
  @Nullable WaitingCondition refuseAnywhere() {
    String className = demand.className();
    ClassSpec gpuClass = className == null ? null : cluster.classes().spec(className);
    if (className != null && (gpuClass == null || gpuClass.terminating())) {
      return Orders.unusable(className, gpuClass);
    }
    if (gpuClass != null && !asksFor(gpuClass.resource())) {
      return Reason.INVALID_REQUEST.because(
          "the pod requests no %s, which is the resource of class %s"
              .formatted(gpuClass.resource(), className));
    }
    if (unrestricted()) {
      return null;
    }
    if (!quota.budgets().isEmpty() && workloads.awaitsPodGroup(pod)) {
      return Reason.OWNER_NOT_READY.because(
          "it is charged together with its PodGroup, which KAI has yet to make");
    }
    long largest = gpuSizes(cluster.ledger().nodes()).max().orElse(Quantities.MAX);
    return refuse(
        priced ->
            usages.charges(
                priced,
                largest,
                resource ->
                    gpuClass != null && gpuClass.resource().equals(resource)
                        ? List.of(gpuClass.name())
                        : List.of()));
  }

  @Nullable WaitingCondition refuseOn(NodeState node) {
    return unrestricted() ? null : refuse(priced -> usages.charges(priced, node.name()));
  }

  /**
   * For a pod whose node another scheduler chooses: every class that it could reach, and the
   * smallest GPU.
   */
  List<Charge> worstCase(Demand priced) {
    List<NodeState> reachable =
        cluster.ledger().nodes().stream()
            .filter(node -> demand.nodeRules().selects(node.node()))
            .toList();
    return usages.charges(
        priced,
        gpuSizes(reachable).min().orElse(1),
        resource ->
            reachable.stream()
                .flatMap(node -> cluster.classes().on(node.name(), resource).stream())
                .distinct()
                .sorted()
                .toList());
  }

  /** Why the pod, with the rest of its Workload if it has one, cannot be afforded at this price. */
  @Nullable WaitingCondition refuse(Function<Demand, List<Charge>> price) {
    return verdicts
        .computeIfAbsent(
            workloads.bill(pod, price),
            bill ->
                Optional.ofNullable(
                    quota.refusePod(bill.charges(), bill.credit(), cluster.classes()::isVgpu)))
        .orElse(null);
  }

  /** Why the pod's shares may not be on these groups and on new ones for its other devices. */
  @Nullable WaitingCondition refuseShares(List<SharedGpu> joined) {
    Share share = demand.share();
    return share == null
        ? null
        : quota.refuseShares(
            joined.stream().map(SharedGpu::id).toList(), share.devices() - joined.size());
  }

  /** The policy's offer, or if that is over a limit on shared GPUs, the one that adds fewest. */
  Offer withinLimit(Offer offer, Room room) {
    return refuseShares(offer.joined()) == null
        ? offer
        : new Offer(
            offer.node(),
            room.joinable().stream()
                .sorted(Comparator.comparingLong(group -> quota.newTo(group.id())))
                .limit(requireNonNull(demand.share()).devices())
                .toList(),
            offer.score());
  }

  private boolean unrestricted() {
    return quota.isOpen() && cluster.classes().resources().isEmpty();
  }

  private boolean asksFor(String resource) {
    return demand.requests().get(resource) > 0
        || (demand.share() != null && resource.equals(Resources.GPU));
  }

  /** Only a request for memory depends on the size, so no other looks at the nodes. */
  private LongStream gpuSizes(Collection<NodeState> nodes) {
    Share share = demand.share();
    return share == null || !share.byMemory()
        ? LongStream.empty()
        : nodes.stream()
            .map(NodeState::gpus)
            .filter(GpuLabels::memoryKnown)
            .mapToLong(GpuLabels::mib);
  }
}
