package dev.berth.core.placement;

import static java.util.Objects.requireNonNull;

import dev.berth.core.claims.Orders;
import dev.berth.core.facts.Charge;
import dev.berth.core.facts.ClassSpec;
import dev.berth.core.facts.Demand;
import dev.berth.core.facts.Notice;
import dev.berth.core.facts.PodFact;
import dev.berth.core.facts.Quantities;
import dev.berth.core.facts.Reason;
import dev.berth.core.facts.Resources;
import dev.berth.core.facts.Share;
import dev.berth.core.fit.Cluster;
import dev.berth.core.fit.Room;
import dev.berth.core.ledger.Chain;
import dev.berth.core.ledger.Group;
import dev.berth.core.ledger.NodeAccount;
import dev.berth.core.packing.Offer;
import dev.berth.core.sharing.SharedGpus;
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
final class Spending {
  private final Cluster cluster;
  private final Holdings holdings;
  private final WorkloadCharges workloads;
  private final PodFact pod;
  private final Demand demand;
  private final Chain chain;
  private final Map<WorkloadCharges.Bill, Optional<Notice>> verdicts = new HashMap<>();

  Spending(PodFact pod, Cluster cluster, Holdings holdings, WorkloadCharges workloads) {
    this.pod = pod;
    this.workloads = workloads;
    this.cluster = cluster;
    this.holdings = holdings;
    demand = pod.demand();
    chain = cluster.ledger().budgets().chain(pod.ref().namespace());
  }

  /** Why the pod can have no node at all: its class, or the least that it could be charged. */
  @Nullable Notice refuseAnywhere() {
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
    if (!chain.budgets().isEmpty() && workloads.awaitsPodGroup(pod)) {
      return Reason.OWNER_NOT_READY.because(
          "it is charged together with its PodGroup, which KAI has yet to make");
    }
    long largest = gpuSizes(cluster.ledger().nodes()).max().orElse(Quantities.MAX);
    return refuse(
        priced ->
            holdings.charges(
                priced,
                largest,
                resource ->
                    gpuClass != null && gpuClass.resource().equals(resource)
                        ? List.of(gpuClass.name())
                        : List.of()));
  }

  @Nullable Notice refuseOn(NodeAccount node) {
    return unrestricted() ? null : refuse(priced -> holdings.charges(priced, node.name()));
  }

  /**
   * For a pod whose node another scheduler chooses: every class that it could reach, and the
   * smallest GPU.
   */
  List<Charge> worstCase(Demand priced) {
    List<NodeAccount> reachable =
        cluster.ledger().nodes().stream()
            .filter(node -> demand.nodeRules().selects(node.node()))
            .toList();
    return holdings.charges(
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
  @Nullable Notice refuse(Function<Demand, List<Charge>> price) {
    return verdicts
        .computeIfAbsent(
            workloads.bill(pod, price),
            bill ->
                Optional.ofNullable(
                    chain.refusePod(bill.charges(), bill.credit(), cluster.classes()::isVgpu)))
        .orElse(null);
  }

  /** Why the pod's shares may not be on these groups and on new ones for its other devices. */
  @Nullable Notice refuseShares(List<Group> joined) {
    Share share = demand.share();
    return share == null
        ? null
        : chain.refuseShares(
            joined.stream().map(Group::id).toList(), share.devices() - joined.size());
  }

  /** The policy's offer, or if that is over a limit on shared GPUs, the one that adds fewest. */
  Offer withinLimit(Offer offer, Room room) {
    return refuseShares(offer.joined()) == null
        ? offer
        : new Offer(
            offer.node(),
            room.joinable().stream()
                .sorted(Comparator.comparingLong(group -> chain.newTo(group.id())))
                .limit(requireNonNull(demand.share()).devices())
                .toList(),
            offer.score());
  }

  private boolean unrestricted() {
    return chain.isOpen() && cluster.classes().resources().isEmpty();
  }

  private boolean asksFor(String resource) {
    return demand.requests().get(resource) > 0
        || (demand.share() != null && resource.equals(Resources.GPU));
  }

  /** Only a request for memory depends on the size, so no other looks at the nodes. */
  private LongStream gpuSizes(Collection<NodeAccount> nodes) {
    Share share = demand.share();
    return share == null || !share.byMemory()
        ? LongStream.empty()
        : nodes.stream()
            .map(NodeAccount::gpus)
            .filter(SharedGpus::memoryKnown)
            .mapToLong(SharedGpus::mib);
  }
}
