package dev.berth.core.claims;

import static java.util.Objects.requireNonNull;

import dev.berth.core.dra.DeviceFit;
import dev.berth.core.filter.Cluster;
import dev.berth.core.filter.FilterFailure;
import dev.berth.core.filter.FilterFailure.Kind;
import dev.berth.core.filter.NodeFilter;
import dev.berth.core.filter.Simulation;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.Quota;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Blocker;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Reason;
import dev.berth.core.model.Resources;
import dev.berth.core.model.Sums;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.claim.ClaimPhase;
import dev.berth.core.model.claim.Rejection;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.device.DeviceDemand;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.planning.Blocked;
import dev.berth.core.planning.Plan;
import dev.berth.core.planning.Result;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.function.ToLongBiFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One search for the node of a pod and its claims. Where the claims are bound comes first. */
final class ClaimPodSearch {
  private final ClaimPodPlanner planner;
  private final PodFact pod;
  private final List<Claim> claims;
  private final Collection<NodeState> nodes;
  private final Cluster cluster;
  private final Quota quota;
  private final NodeLosses losses;
  private final NodeFilter filter;

  /** The charges of the claims that have not been granted yet. */
  private final List<Charge> newCharges = new ArrayList<>();

  ClaimPodSearch(ClaimPodPlanner planner, Simulation on, Collection<NodeState> nodes) {
    this.planner = planner;
    this.nodes = nodes;
    pod = planner.pod();
    claims = planner.claims();
    cluster = on.cluster();
    quota = on.quota(pod.holder());
    losses = planner.picker().losses();
    filter = new NodeFilter(pod, cluster, planner.volumes());
  }

  Result plan() {
    Blocker blocker = checkClaims();
    if (blocker != null) {
      return new Blocked(blocker);
    }
    NodeState home = home();
    Set<String> pins = losses.stayPins(claims);
    if (!pins.isEmpty()) {
      return stay(home, pins);
    }
    boolean reachable = home != null && planner.reaches(home);
    if (home != null
        && reachable
        && allHave(NodeLosses.Problem.NONE)
        && !rejected(home)
        && check(home, true) == null) {
      return planOn(home);
    }
    // Claims that another of the user's pods is counting on stay with it.
    NodeState picked =
        planner.siblings().isEmpty() ? pick(node -> check(node, true) == null) : null;
    if (picked != null) {
      return planOn(picked);
    }
    boolean onlyCordoned =
        home != null && reachable && home.node().cordoned() && allHave(NodeLosses.Problem.CORDONED);
    return home != null && onlyCordoned && check(home, false) == null
        ? planOn(home)
        : nowhere(home);
  }

  private @Nullable Blocker checkClaims() {
    for (Claim claim : claims) {
      ClassSpec gpuClass = cluster.classes().spec(claim.className());
      ClaimPhase phase = claim.status().phase();
      if (!phase.charged() || (phase == ClaimPhase.LOST && gpuClass == null)) {
        Blocker blocker = quota.checkClaim(claim.className(), claim.count(), newCharges);
        if (blocker != null) {
          return blocker;
        }
        newCharges.add(requireNonNull(gpuClass).charge(claim.count()));
      }
    }
    return null;
  }

  private Result stay(@Nullable NodeState home, Set<String> pins) {
    String pinned =
        "claims of a class with onCordon: Stay are held on cordoned node "
            + String.join(" and ", pins);
    if (home == null) {
      return blocked(Reason.CORDONED, pinned + ", and the pod's claims are not all there");
    }
    if (!planner.reaches(home)) {
      return blocked(
          Reason.NODE_AFFINITY,
          pinned + ", which the pod's node selector, affinity or volumes rule out");
    }
    FilterFailure failure = check(home, false);
    return failure == null
        ? planOn(home)
        : blocked(Reason.CAPACITY, pinned + ", which " + failure.ofOne());
  }

  /** GPUs that the pod requests beyond its claims are charged like any other pod's. */
  private Result planOn(NodeState node) {
    Map<String, Long> covered = sum((gpuClass, claim) -> gpuClass.charge(claim.count()).units());
    planner.siblings().forEach(sibling -> ClaimCoverage.uncovered(sibling.charges(), covered));
    List<Charge> whole = cluster.pricing().onNode(pod.demand(), node.name());
    List<Charge> beyond = ClaimCoverage.uncovered(whole, covered);
    Blocker blocker = quota.checkPods(beyond, newCharges);
    if (blocker != null) {
      return new Blocked(blocker);
    }
    WaitingCondition overdrawn = planner.prepaid().check(quota, whole, newCharges);
    if (overdrawn != null) {
      return blocked(Reason.BUDGET, overdrawn.message());
    }
    Demand added =
        pod.demand().with(DeviceDemand.NONE).requesting(beyondClaims(node).plus(arriving(node)));
    List<Charge> charges = Stream.concat(newCharges.stream(), beyond.stream()).toList();
    return new Plan(
        List.of(Usage.planned(pod.uid(), pod.holder(), added, node.name(), List.of(), charges)));
  }

  private Result nowhere(@Nullable NodeState home) {
    String cause = planner.picker().noRoom(claims);
    NodeState roomy = pick(planner::reaches);
    if (roomy != null) {
      FilterFailure failure = check(roomy, true);
      cause =
          failure == null
              ? "another pod of this VMI still holds its GPUs"
              : "node " + roomy.name() + " " + failure.ofOne();
      if (failure != null && (failure.kind() == Kind.HELD || failure.kind() == Kind.KEPT)) {
        return blocked(Reason.HELD_FOR_OTHER, cause);
      }
    } else if (home != null && !allHave(NodeLosses.Problem.NONE)) {
      cause =
          losses.describe(Collections.min(claims, Comparator.comparing(losses::problem)))
              + ", and "
              + cause;
    }
    if (pick(node -> !planner.reaches(node)) != null
        || cluster.nodes().stream()
            .anyMatch(node -> planner.volumes().check(node.node()) != null)) {
      String limit = "the pod's node selector, affinity or volumes rule out nodes, and ";
      return blocked(
          Reason.NODE_AFFINITY, limit + (roomy != null ? cause : "none of the rest has room"));
    }
    Optional<Rejection> rejection =
        claims.stream().flatMap(claim -> claim.status().rejections().stream()).findFirst();
    return rejection.isPresent()
        ? blocked(
            Reason.NODE_REJECTED,
            NodeRejections.describe(rejection.get()).message() + " No other node fits")
        : blocked(Reason.CAPACITY, cause);
  }

  /**
   * Why a node has no room for the pod with its claims bound there. That they are bound proves
   * nothing: the node may have shrunk, or a pod that Berth never gated may have taken their GPUs.
   */
  private @Nullable FilterFailure check(NodeState node, boolean mustBeHealthy) {
    for (String resource : sum((gpuClass, claim) -> claim.count()).keySet()) {
      if (node.free(resource) < 0) {
        return new FilterFailure(Kind.OVERDRAWN, resource);
      }
      if (node.devices().blocked(resource)) {
        return FilterFailure.of(Kind.LOST_SHARED_GPU);
      }
    }
    Resources beyond = beyondClaims(node);
    FilterFailure failure =
        filter.checkFor(node, beyond.plus(arriving(node)), covers(node), mustBeHealthy);
    // Only GPUs that the claims have already been granted pass a hold.
    Resources asked =
        beyond
            .devices()
            .plus(
                new Resources(
                    sum(
                        (gpuClass, claim) ->
                            claim.status().phase().charged() ? 0 : claim.count())));
    Resources held = filter.heldOn(node);
    boolean takesHeld =
        asked.amounts().keySet().stream()
            .anyMatch(name -> node.free(name) - held.get(name) < asked.get(name));
    Resources arriving = arriving(node);
    Resources kept = filter.keptOn(node);
    if (failure == null
        && arriving.amounts().keySet().stream()
            .anyMatch(
                name ->
                    kept.get(name) > 0 && node.free(name) - kept.get(name) < arriving.get(name))) {
      return FilterFailure.of(Kind.KEPT);
    }
    return failure == null && takesHeld ? FilterFailure.of(Kind.HELD) : failure;
  }

  /** What the pod requests beyond what its siblings on a node leave of the claims. */
  private Resources beyondClaims(NodeState node) {
    Map<String, Long> covered = sum((gpuClass, claim) -> claim.count());
    planner.siblings().stream()
        .filter(sibling -> node.name().equals(sibling.node()))
        .forEach(sibling -> ClaimCoverage.uncovered(sibling.resources(), covered));
    return ClaimCoverage.uncovered(pod.demand().requests(), covered);
  }

  /** The claims by class, for a node with DRA devices. */
  private List<DeviceFit.Cover> covers(NodeState node) {
    Map<String, DeviceFit.Cover> covers = new TreeMap<>();
    for (Claim claim : node.published() == null ? List.<Claim>of() : claims) {
      ClassSpec gpuClass = cluster.classes().spec(claim.className());
      if (gpuClass != null) {
        covers.merge(
            gpuClass.name(),
            new DeviceFit.Cover(
                gpuClass,
                claim.count(),
                node.name().equals(claim.status().boundTo()) ? claim.count() : 0),
            (one, other) ->
                new DeviceFit.Cover(
                    gpuClass, one.count() + other.count(), one.bound() + other.bound()));
      }
    }
    return List.copyOf(covers.values());
  }

  private Resources arriving(NodeState node) {
    return new Resources(
        sum((gpuClass, claim) -> node.name().equals(claim.status().boundTo()) ? 0 : claim.count()));
  }

  /** By resource, over the claims whose class exists. */
  private Map<String, Long> sum(ToLongBiFunction<ClassSpec, Claim> amount) {
    Map<String, Long> sums = new HashMap<>();
    for (Claim claim : claims) {
      ClassSpec gpuClass = cluster.classes().spec(claim.className());
      if (gpuClass != null) {
        Sums.add(sums, gpuClass.resource(), amount.applyAsLong(gpuClass, claim));
      }
    }
    return sums;
  }

  /** The node to which all the claims are bound, if there is one and it may be used. */
  private @Nullable NodeState home() {
    NodeState node = cluster.node(claims.get(0).status().boundTo());
    return node != null
            && claims.stream().allMatch(claim -> node.name().equals(claim.status().boundTo()))
            && (nodes.size() == cluster.nodes().size() || nodes.contains(node))
        ? node
        : null;
  }

  private @Nullable NodeState pick(Predicate<NodeState> allowed) {
    return cluster.node(planner.picker().pick(claims, claims, nodes, allowed).orElse(null));
  }

  private boolean rejected(NodeState node) {
    return claims.stream().anyMatch(claim -> claim.status().rejects(node.name()));
  }

  private boolean allHave(NodeLosses.Problem problem) {
    return claims.stream().allMatch(claim -> losses.problem(claim) == problem);
  }

  private Result blocked(Reason reason, String cause) {
    String states = claims.stream().map(Claim::phrase).collect(Collectors.joining(", claim "));
    return new Blocked(reason.because(cause + " (claim " + states + ")"));
  }
}
