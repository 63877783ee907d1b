package dev.berth.core.planning;

import static java.util.Objects.requireNonNull;

import dev.berth.core.filter.Cluster;
import dev.berth.core.filter.FilterFailure;
import dev.berth.core.filter.FilterResult;
import dev.berth.core.filter.NodeBackoff;
import dev.berth.core.filter.NodeFilter;
import dev.berth.core.filter.Room;
import dev.berth.core.filter.Simulation;
import dev.berth.core.filter.Volumes;
import dev.berth.core.ledger.Changes;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.Pricing;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Blocker;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Reason;
import dev.berth.core.model.Resources;
import dev.berth.core.model.Share;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.device.DeviceDemand;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.score.Offer;
import dev.berth.core.score.Packer;
import dev.berth.core.score.Policy;
import dev.berth.core.score.PreferenceScores;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Plans for one pod: kube-scheduler's filter and score, with the budgets as one more filter. */
public final class PodPlanner implements Candidate {
  /** The checks for one state of a simulation. A search for holds or victims asks node by node. */
  private record Checks(
      Simulation on,
      long revision,
      PodQuota quota,
      @Nullable Blocker anywhere,
      Volumes.Reach reach,
      NodeFilter filter) {}

  private final Planners planners;
  private final PodFact pod;
  private @Nullable Checks checks;

  PodPlanner(Planners planners, PodFact pod) {
    this.planners = planners;
    this.pod = pod;
  }

  /** What keeps a gated pod from being placed on any node, whatever is free. */
  public static @Nullable WaitingCondition obstacle(PodFact pod) {
    String invalid = pod.sharing().invalid();
    if (invalid != null) {
      return Reason.INVALID_REQUEST.because(invalid);
    }
    if (!pod.use().isEmpty() && pod.demand().share() != null) {
      return Reason.INVALID_REQUEST.because(
          "a claim holds whole GPUs, so a pod that names one cannot ask for a share");
    }
    if (pod.scheduling().isNative()
        && pod.demand().share() != null
        && pod.sharing().maps() == null) {
      return Reason.INVALID_REQUEST.because(
          "the pod asks for a share, but Berth's webhook did not prepare it for one; create it again");
    }
    List<String> gates = pod.scheduling().otherGates();
    return gates.isEmpty()
        ? pod.demand().devices().problem()
        : Reason.OTHER_GATES.because(
            "it is placed once its other gates are gone: " + String.join(", ", gates));
  }

  @Override
  public Holder holder() {
    return pod.holder();
  }

  @Override
  public PodFact asPod() {
    return pod;
  }

  /** Only a pod that needs several GPUs on one node can starve. */
  @Override
  public Optional<String> resourceToHold() {
    Share share = pod.demand().share();
    Resources requests = pod.demand().requests();
    return share != null
        ? Optional.of(Resources.GPU).filter(gpu -> share.devices() > 1)
        : requests.amounts().keySet().stream()
            .filter(name -> requests.get(name) > 1 && planners.cluster().pricing().isGpu(name))
            .min(Comparator.naturalOrder());
  }

  /** A pod of another scheduler is only charged, for the dearest node that it could get. */
  @Override
  public Result plan(Simulation on, Collection<NodeState> nodes) {
    if (needsOnlyOtherDevices()) {
      return plan(null, List.of(), List.of());
    }
    Checks now = checksOn(on);
    if (now.anywhere() != null) {
      return Blocked.byQuota(now.anywhere());
    }
    if (pod.scheduling().isNative()) {
      return planNode(on, nodes);
    }
    Blocker blocker = now.quota().check(now.quota()::worstCase);
    blocker = blocker != null ? blocker : now.quota().checkSharedGpus(List.of());
    return blocker != null
        ? Blocked.byQuota(blocker)
        : plan(null, List.of(), now.quota().worstCase(pod.demand()));
  }

  /** The first pod of a Workload pays for all of them. */
  @Override
  public List<Charge> cost(Simulation vacated) {
    if (!(plan(vacated, vacated.cluster().nodes()) instanceof Plan plan)) {
      return List.of();
    }
    String node = plan.only().node();
    Billing.Bill bill =
        planners
            .billing()
            .bill(
                pod,
                node == null
                    ? checksOn(vacated).quota()::worstCase
                    : demand -> vacated.cluster().pricing().onNode(demand, node));
    return Charge.merged(Stream.concat(bill.charges().stream(), bill.credit().stream())).stream()
        .filter(charge -> charge.milli() > 0)
        .toList();
  }

  @Override
  public List<Charge> leastCharges(Cluster cluster) {
    return unpaid(cluster.pricing()::atLeast);
  }

  @Override
  public Set<List<Charge>> possibleCharges(Cluster cluster) {
    Demand demand = pod.demand();
    if (cluster.devices().enabled()) {
      return Set.of();
    }
    if (!pod.scheduling().isNative()) {
      try (Simulation on = new Simulation(cluster)) {
        return Set.of(unpaid(checksOn(on).quota()::worstCase));
      }
    }
    List<Charge> least = cluster.pricing().atLeast(demand);
    return cluster.nodes().stream()
        .filter(
            node ->
                demand.nodeRules().selects(node.node())
                    && least.stream().allMatch(charge -> node.allocatable(charge.resource()) > 0))
        .map(node -> unpaid(priced -> cluster.pricing().onNode(priced, node.name())))
        .collect(Collectors.toSet());
  }

  /** Its bill; nothing once another pod of its Workload has paid. */
  private List<Charge> unpaid(Function<Demand, List<Charge>> price) {
    Billing.Bill bill = planners.billing().bill(pod, price);
    return bill.credit().isEmpty() ? bill.charges() : List.of();
  }

  /** Chooses a node, whichever scheduler the pod has. A blocker counts only these nodes. */
  public Result planNode(Simulation on, Collection<NodeState> nodes) {
    Checks now = checksOn(on);
    if (now.reach() instanceof Volumes.Reach.Unknown unknown) {
      return new Blocked(
          Reason.VOLUME_NOT_READY.because(unknown.why()), Set.of(Changes.Topic.VOLUMES));
    }
    Plan cached = nodes.size() < on.cluster().nodes().size() ? null : planByCachedScores(on);
    if (cached != null) {
      return cached;
    }
    Policy policy = planners.packer().policy();
    NoNodeFits failures = new NoNodeFits();
    PreferenceScores preferences = new PreferenceScores(pod, on.cluster());
    Map<NodeState, Offer> offers = new LinkedHashMap<>();
    for (NodeState node : nodes) {
      FilterResult result = now.filter().check(node);
      if (result instanceof Room room) {
        Blocker overBudget = now.quota().checkOn(node);
        if (overBudget == null) {
          Offer offer =
              now.quota().withinLimit(policy.offer(preferences.apart(room), pod.demand()), room);
          overBudget = now.quota().checkSharedGpus(offer.joined());
          if (overBudget == null) {
            offers.put(node, offer);
          }
        }
        if (overBudget != null) {
          failures.addOverBudget(overBudget);
        }
      } else if (offers.isEmpty() && result instanceof FilterFailure failure) {
        failures.add(failure);
        if (failure.kind() == FilterFailure.Kind.NOT_SELECTED
            && now.filter().hasRoomOutOfReach(node)) {
          failures.addRoomOutOfReach();
        }
      }
    }
    return offers.isEmpty() ? failures.blocked() : plan(choose(offers, preferences));
  }

  /**
   * The node with the best cached score is the best of all, if it passes the other checks. For a
   * pod with no volumes, budget, preferences or rules about other pods, null means that it fits
   * nowhere.
   */
  public @Nullable Plan planByCachedScores(Simulation on) {
    Checks now = checksOn(on);
    Packer packer = planners.packer();
    NodeState node =
        on.cluster().ledger().equals(planners.cluster().ledger())
            ? packer.best(pod.demand(), now.filter())
            : null;
    Offer offer =
        node != null
                && new PreferenceScores(pod, on.cluster()).indifferentTo(node)
                && !on.cluster().backoff().latelyRefused(node.name())
                && now.filter().heldOn(node).amounts().isEmpty()
                && now.filter().check(node) instanceof Room room
                && now.quota().checkOn(node) == null
            ? packer.policy().offer(room, pod.demand())
            : null;
    return offer != null && now.quota().checkSharedGpus(offer.joined()) == null
        ? plan(offer)
        : null;
  }

  /**
   * The webhook cannot tell that, and has moved a spread's minDomains to where only Berth reads it.
   */
  private boolean needsOnlyOtherDevices() {
    Demand demand = pod.demand();
    Pricing pricing = planners.cluster().pricing();
    return pricing.devices().enabled()
        && (!demand.devices().claims().isEmpty()
            || demand.requests().amounts().keySet().stream()
                .anyMatch(name -> name.startsWith(DeviceDemand.CLASS_RESOURCE)))
        && pod.gang() == null
        && pod.user() == null
        && !pricing.asksForGpus(demand)
        && demand.podRules().spread().stream().allMatch(spread -> spread.minDomains() <= 1);
  }

  private Checks checksOn(Simulation on) {
    if (checks == null || !checks.on().equals(on) || checks.revision() != on.revision()) {
      PodQuota quota = new PodQuota(pod, on, planners.billing());
      Volumes.Reach reach = on.cluster().volumes().reach(pod);
      checks =
          new Checks(
              on,
              on.revision(),
              quota,
              quota.checkAnywhere(),
              reach,
              new NodeFilter(pod, on.cluster(), reach));
    }
    return checks;
  }

  /**
   * Nodes on which the scheduler has lately refused a pod come last. Then preferences count, and
   * then packing.
   */
  private Offer choose(Map<NodeState, Offer> offers, PreferenceScores preferences) {
    NodeBackoff backoff = planners.cluster().backoff();
    List<NodeState> trusted =
        offers.keySet().stream().filter(node -> !backoff.latelyRefused(node.name())).toList();
    List<NodeState> preferred =
        preferences.best(trusted.isEmpty() ? List.copyOf(offers.keySet()) : trusted);
    return Collections.min(
        preferred.stream().map(node -> requireNonNull(offers.get(node))).toList());
  }

  private Plan plan(Offer offer) {
    String node = offer.node().name();
    List<String> groups = offer.groups(pod.demand(), planners.groupIds());
    return plan(node, groups, planners.cluster().pricing().onNode(pod.demand(), node));
  }

  private Plan plan(@Nullable String node, List<String> groups, List<Charge> charges) {
    return new Plan(
        List.of(Usage.planned(pod.uid(), holder(), pod.demand(), node, groups, charges)));
  }
}
