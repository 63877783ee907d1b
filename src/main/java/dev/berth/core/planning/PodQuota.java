package dev.berth.core.planning;

import static java.util.Objects.requireNonNull;

import dev.berth.core.filter.Cluster;
import dev.berth.core.filter.Room;
import dev.berth.core.filter.Simulation;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.Quota;
import dev.berth.core.ledger.SharedGpu;
import dev.berth.core.model.Blocker;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Quantities;
import dev.berth.core.model.Reason;
import dev.berth.core.model.Resources;
import dev.berth.core.model.Share;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.score.Offer;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** Asks the {@link Quota} about one pod, before and after its node is known. */
final class PodQuota {
  private final Cluster cluster;
  private final Billing billing;
  private final PodFact pod;
  private final Demand demand;
  private final Quota quota;

  /** Most nodes come to the same bill. */
  private final Map<Billing.Bill, Optional<Blocker>> checked = new HashMap<>();

  PodQuota(PodFact pod, Simulation on, Billing billing) {
    this.pod = pod;
    this.billing = billing;
    cluster = on.cluster();
    demand = pod.demand();
    quota = on.quota(pod.holder());
  }

  /** Why the pod can have no node at all: its class, or the least that it could be charged. */
  @Nullable Blocker checkAnywhere() {
    String className = demand.className();
    ClassSpec gpuClass = className == null ? null : cluster.classes().spec(className);
    Blocker unavailable = quota.checkClass(className);
    if (unavailable != null || quota.unrestricted()) {
      return unavailable;
    }
    if (gpuClass != null && !asksFor(gpuClass.resource())) {
      return Reason.INVALID_REQUEST.because(
          "the pod requests no %s, which is the resource of class %s"
              .formatted(gpuClass.resource(), className));
    }
    if (!quota.chain().budgets().isEmpty() && billing.awaitsPodGroup(pod)) {
      return Reason.OWNER_NOT_READY.because(
          "it is charged together with its PodGroup, which KAI has yet to make");
    }
    long largest = gpuSizes(cluster.nodes()).max().orElse(Quantities.MAX);
    Billing.Bill least =
        billing.bill(pod, priced -> cluster.pricing().anywhere(priced, largest, className));
    return quota.checkAnywhere(least.charges(), least.credit());
  }

  @Nullable Blocker checkOn(NodeState node) {
    return quota.unrestricted()
        ? null
        : check(priced -> cluster.pricing().onNode(priced, node.name()));
  }

  /**
   * For a pod whose node another scheduler chooses: every class that it could reach, the smallest
   * GPU and the largest unit.
   */
  List<Charge> worstCase(Demand priced) {
    List<NodeState> reachable =
        cluster.nodes().stream().filter(node -> demand.nodeRules().selects(node.node())).toList();
    Function<String, List<String>> classes =
        resource ->
            reachable.stream()
                .flatMap(node -> cluster.classes().on(node.name(), resource).stream())
                .distinct()
                .sorted()
                .toList();
    List<Charge> ofPlugins =
        cluster
            .pricing()
            .under(
                priced,
                gpuSizes(reachable).min().orElse(1),
                classes,
                resource ->
                    reachable.stream()
                        .filter(node -> node.allocatable(resource) > 0)
                        .mapToLong(node -> cluster.classes().unitSize(node.name(), resource))
                        .max()
                        .orElse(Charge.WHOLE));
    return cluster.pricing().orOnDra(ofPlugins, priced, reachable);
  }

  /** Why the pod, with the rest of its Workload if it has one, cannot be afforded at this price. */
  @Nullable Blocker check(Function<Demand, List<Charge>> price) {
    return checked
        .computeIfAbsent(
            billing.bill(pod, price),
            bill -> Optional.ofNullable(quota.checkPods(bill.charges(), bill.credit())))
        .orElse(null);
  }

  /** Why the pod's share may not be on these GPUs, and on new ones for its other devices. */
  @Nullable Blocker checkSharedGpus(List<SharedGpu> joined) {
    Share share = demand.share();
    return share == null
        ? null
        : quota.checkSharedGpus(
            joined.stream().map(SharedGpu::id).toList(), share.devices() - joined.size());
  }

  /** The policy's offer, or if that is over a limit on shared GPUs, the one that adds fewest. */
  Offer withinLimit(Offer offer, Room room) {
    if (checkSharedGpus(offer.joined()) == null) {
      return offer;
    }
    List<SharedGpu> fewest =
        room.joinable().stream()
            .sorted(Comparator.comparingLong(gpu -> quota.budgetsNewTo(gpu.id())))
            .limit(requireNonNull(demand.share()).devices())
            .toList();
    return new Offer(offer.node(), fewest, offer.score());
  }

  private boolean asksFor(String resource) {
    return demand.requests().get(resource) > 0
        || demand.devices().asksForGpus()
        || (demand.share() != null && resource.equals(Resources.GPU));
  }

  /** Only a request for memory depends on the size, so no other looks at the nodes. */
  private LongStream gpuSizes(Collection<NodeState> nodes) {
    return demand.share() == null || !demand.share().byMemory()
        ? LongStream.empty()
        : nodes.stream()
            .filter(node -> node.devices().labels().memoryKnown())
            .mapToLong(NodeState::gpuMib);
  }
}
