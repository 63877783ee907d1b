package dev.berth.core.placement;

import dev.berth.core.facts.Demand;
import dev.berth.core.facts.PodFact;
import dev.berth.core.facts.Resources;
import dev.berth.core.facts.Share;
import dev.berth.core.fit.Cluster;
import dev.berth.core.fit.NodeFilter;
import dev.berth.core.fit.Room;
import dev.berth.core.fit.Volumes;
import dev.berth.core.ledger.NodeState;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A pod that needs several GPUs on one node. */
record StarvingPod(Parts parts, PodWaiter waiter) implements HoldCandidate {
  /** The resource of which a pod needs more than one GPU, if there is one. */
  static Optional<String> resource(Parts parts, PodFact pod) {
    Demand demand = pod.demand();
    Share share = demand.share();
    return share != null
        ? Optional.of(Resources.GPU).filter(gpu -> share.devices() > 1)
        : demand.requests().amounts().entrySet().stream()
            .filter(request -> request.getValue() > 1 && parts.usages().isGpu(request.getKey()))
            .map(Map.Entry::getKey)
            .min(Comparator.naturalOrder());
  }

  @Override
  public Waiter.Rank rank() {
    return waiter.rank();
  }

  @Override
  public Object line() {
    return waiter.line();
  }

  @Override
  public @Nullable Search search(Cluster vacated) {
    PodFact pod = waiter.pod().fact;
    Optional<String> resource = resource(parts, pod);
    if (resource.isEmpty()
        || !(vacated.volumes().reach(pod) instanceof Volumes.Reach.Nodes reach)) {
      return null;
    }
    NodeFilter filter = new NodeFilter(pod, vacated, reach.allowed(), parts.rules().limitsMemory());
    PodQuota spending = new PodQuota(pod, parts.cluster(), parts.usages(), parts.workloadCharges());
    Share share = pod.demand().share();
    Resources needs =
        pod.demand()
            .requests()
            .plus(parts.rules().reservationCost().times(share == null ? 0 : share.devices()));
    return new Search() {
      @Override
      public String resource() {
        return resource.get();
      }

      @Override
      public Object domain(NodeState node) {
        return node.name();
      }

      @Override
      public Map<String, Resources> filter(List<NodeState> nodes) {
        NodeState node = nodes.get(0);
        return filter.check(node) instanceof Room
                && spending.refuseOn(node) == null
                && spending.refuseAnywhere() == null
                && spending.refuseShares(List.of()) == null
            ? Map.of(node.name(), needs)
            : Map.of();
      }
    };
  }

  @Override
  public void holds(List<String> nodes) {
    PodState pod = waiter.pod();
    parts
        .out()
        .accept(new Command.StoreHold(pod.fact.ref(), nodes.isEmpty() ? null : nodes.get(0)));
    if (parts.waiters().has(pod.fact.uid())) {
      parts.waiters().put(PodWaiter.of(pod, parts, waiter.attempts()));
    }
  }
}
