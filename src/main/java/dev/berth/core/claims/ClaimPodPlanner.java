package dev.berth.core.claims;

import static java.util.Objects.requireNonNull;

import dev.berth.core.facts.Charge;
import dev.berth.core.facts.ClaimPhase;
import dev.berth.core.facts.ClassSpec;
import dev.berth.core.facts.Demand;
import dev.berth.core.facts.PodFact;
import dev.berth.core.facts.Reason;
import dev.berth.core.facts.Rejection;
import dev.berth.core.facts.Resources;
import dev.berth.core.facts.WaitingCondition;
import dev.berth.core.fit.Cluster;
import dev.berth.core.fit.FilterFailure;
import dev.berth.core.fit.FilterFailure.Kind;
import dev.berth.core.fit.NodeFilter;
import dev.berth.core.fit.Volumes;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.Quota;
import dev.berth.core.ledger.Sums;
import dev.berth.core.ledger.Usage;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Decides for one gated pod whose claims all exist and are attached to its user. */
public final class ClaimPodPlanner {
  /** What becomes of the pod. */
  public sealed interface Ruling {
    /** Its claims are to be held on this node, and it is to be released there. */
    record Go(String node) implements Ruling {}

    /** It waits, and no claim moves. */
    record Wait(WaitingCondition condition) implements Ruling {}
  }

  /**
   * What a gate decides on. {@code charges} gives what a demand costs on a node, and {@code
   * overdrawn} says why not even what is paid for may be used.
   */
  public record Tools(
      Cluster cluster,
      NodeLosses losses,
      ClaimNodePicker picker,
      BiFunction<Demand, String, List<Charge>> charges,
      Overdraft overdrawn) {}

  /** Checks what a tenant really holds. */
  public interface Overdraft {
    @Nullable WaitingCondition refuse(Quota quota, List<Charge> charges, List<Charge> earlier);
  }

  private final Tools tools;
  private final Cluster cluster;
  private final PodFact pod;
  private final List<Claim> members;
  private final Collection<Usage> siblings;
  private final Volumes.Bound volumes;
  private final NodeFilter filter;
  private final List<Charge> ordered = new ArrayList<>();

  /**
   * Prepares a decision.
   *
   * @param siblings what the user's other pods hold, before their cover
   */
  public ClaimPodPlanner(
      Tools tools,
      PodFact pod,
      List<Claim> members,
      List<String> volumeClaims,
      Collection<Usage> siblings) {
    this.tools = tools;
    this.cluster = tools.cluster();
    this.pod = pod;
    this.members = members;
    this.siblings = siblings;
    volumes = cluster.volumes().bound(pod.ref().namespace(), volumeClaims);
    filter = new NodeFilter(pod, cluster, volumes::allow, false);
  }

  public Ruling decide() {
    WaitingCondition refusal = refuseOrders();
    if (refusal != null) {
      return new Ruling.Wait(refusal);
    }
    Set<String> pins = tools.losses().stayPins(members);
    if (!pins.isEmpty()) {
      return stay(pins);
    }
    NodeState home = home();
    boolean reachable = home != null && reaches(home);
    if (home != null
        && reachable
        && allHave(NodeProblem.NONE)
        && !rejected(home.name())
        && failure(home, true) == null) {
      return go(home.name());
    }
    // Claims that another of the user's pods is counting on stay with it.
    Optional<String> picked =
        siblings.isEmpty()
            ? tools.picker().pick(members, members, node -> failure(node, true) == null)
            : Optional.empty();
    if (picked.isPresent()) {
      return go(picked.get());
    }
    if (home != null
        && reachable
        && home.node().cordoned()
        && allHave(NodeProblem.CORDONED)
        && failure(home, false) == null) {
      return go(home.name());
    }
    return nowhere(home);
  }

  /** Whether some node could take the claims and be reached by the pod. */
  public boolean couldMove() {
    return tools.picker().pick(members, members, this::reaches).isPresent();
  }

  private @Nullable WaitingCondition refuseOrders() {
    Quota quota = cluster.ledger().budgets().quota(pod.ref().namespace());
    for (Claim claim : members) {
      ClassSpec gpuClass = cluster.classes().spec(claim.className());
      ClaimPhase phase = claim.status().phase();
      if (phase == ClaimPhase.LOST && gpuClass == null) {
        return Orders.unusable(claim.className(), null);
      }
      if (!phase.charged()) {
        WaitingCondition refusal =
            Orders.refusal(quota, claim.className(), gpuClass, claim.count(), ordered);
        if (refusal != null) {
          return refusal;
        }
        ordered.add(Charge.ofClaim(requireNonNull(gpuClass), claim.count()));
      }
    }
    return null;
  }

  private Ruling stay(Set<String> pins) {
    NodeState home = home();
    String pinned =
        "claims of a class with onCordon: Stay are held on cordoned node "
            + String.join(" and ", pins);
    if (home == null) {
      return waits(Reason.CORDONED, pinned + ", and the pod's claims are not all there");
    }
    if (!reaches(home)) {
      return waits(
          Reason.NODE_AFFINITY,
          pinned + ", which the pod's node selector, affinity or volumes rule out");
    }
    FilterFailure failure = failure(home, false);
    return failure == null
        ? go(home.name())
        : waits(Reason.CAPACITY, pinned + ", which " + failure.ofOne());
  }

  /** Units that the pod requests beyond its claims are charged like any other pod's. */
  private Ruling go(String node) {
    Map<String, Long> cover = new HashMap<>();
    forEachResource((resource, claim) -> Sums.add(cover, resource, claim.count() * 1000L));
    siblings.forEach(sibling -> ClaimCoverage.uncovered(sibling.charges(), cover));
    List<Charge> whole = tools.charges().apply(pod.demand(), node);
    Quota quota = cluster.ledger().budgets().quota(pod.ref().namespace());
    WaitingCondition refusal =
        quota.refusePod(ClaimCoverage.uncovered(whole, cover), ordered, cluster.classes()::isVgpu);
    WaitingCondition overdrawn =
        refusal == null ? tools.overdrawn().refuse(quota, whole, ordered) : null;
    if (overdrawn != null) {
      return waits(Reason.BUDGET, overdrawn.message());
    }
    return refusal == null ? new Ruling.Go(node) : new Ruling.Wait(refusal);
  }

  private Ruling nowhere(@Nullable NodeState home) {
    ClaimNodePicker picker = tools.picker();
    String cause = picker.noRoom(members);
    Optional<String> roomy = picker.pick(members, members, this::reaches);
    if (roomy.isPresent()) {
      FilterFailure failure = failure(requireNonNull(cluster.ledger().node(roomy.get())), true);
      if (failure != null && failure.kind() == Kind.KEPT) {
        return waits(Reason.HELD_FOR_OTHER, "node " + roomy.get() + " " + failure.ofOne());
      }
      cause =
          failure == null
              ? "another pod of this VMI still holds its GPUs"
              : "node " + roomy.get() + " " + failure.ofOne();
    } else if (home != null && !allHave(NodeProblem.NONE)) {
      cause =
          tools
                  .losses()
                  .describe(
                      members.stream()
                          .min(Comparator.comparing(tools.losses()::problem))
                          .orElseThrow())
              + ", and "
              + cause;
    }
    if (picker.pick(members, members, node -> !reaches(node)).isPresent() || volumes.limited()) {
      String limit = "the pod's node selector, affinity or volumes rule out nodes";
      return waits(
          Reason.NODE_AFFINITY,
          limit + (roomy.isPresent() ? ", and " + cause : ", and none of the rest has room"));
    }
    Optional<Rejection> rejection =
        members.stream().flatMap(claim -> claim.status().rejections().stream()).findFirst();
    return rejection.isPresent()
        ? waits(Reason.NODE_REJECTED, describe(rejection.get()) + " No other node fits")
        : waits(Reason.CAPACITY, cause);
  }

  public static String describe(Rejection rejection) {
    return "node %s is avoided until %s, because the scheduler refused a pod there: %s"
        .formatted(rejection.node(), rejection.until(), rejection.reason());
  }

  /**
   * Why a node has no room for the pod with its claims held there. Held units prove nothing: the
   * node may have shrunk, or a pod that Berth never gated may have taken them.
   */
  private @Nullable FilterFailure failure(NodeState node, boolean mustBeHealthy) {
    Map<String, Long> cover = new HashMap<>();
    Map<String, Long> arriving = new HashMap<>();
    forEachResource(
        (resource, claim) -> {
          Sums.add(cover, resource, claim.count());
          Sums.add(
              arriving, resource, node.name().equals(claim.status().boundTo()) ? 0 : claim.count());
        });
    for (String resource : cover.keySet()) {
      if (node.free(resource) < 0) {
        return new FilterFailure(Kind.OVERDRAWN, resource);
      }
      if (resource.equals(Resources.GPU) && node.hasLostGroup()) {
        return new FilterFailure(Kind.LOST_GROUP, "");
      }
    }
    siblings.stream()
        .filter(sibling -> node.name().equals(sibling.node()))
        .forEach(sibling -> ClaimCoverage.uncovered(sibling.resources(), cover));
    Resources uncovered = ClaimCoverage.uncovered(pod.demand().requests(), cover);
    FilterFailure failure =
        filter.checkFor(node, uncovered.plus(new Resources(arriving)), mustBeHealthy);
    return failure == null && takesKept(node, uncovered.devices())
        ? new FilterFailure(Kind.KEPT, "")
        : failure;
  }

  /** Only GPUs that the claims have already been granted pass a hold. */
  private boolean takesKept(NodeState node, Resources beyondClaims) {
    Map<String, Long> asked = new HashMap<>(beyondClaims.amounts());
    forEachResource(
        (resource, claim) ->
            Sums.add(asked, resource, claim.status().phase().charged() ? 0 : claim.count()));
    Resources kept = filter.keptOn(node);
    return asked.entrySet().stream()
        .anyMatch(each -> node.free(each.getKey()) - kept.get(each.getKey()) < each.getValue());
  }

  private void forEachResource(BiConsumer<String, Claim> action) {
    for (Claim claim : members) {
      ClassSpec gpuClass = cluster.classes().spec(claim.className());
      if (gpuClass != null) {
        action.accept(gpuClass.resource(), claim);
      }
    }
  }

  /** The node on which all members are held, if there is one. */
  private @Nullable NodeState home() {
    String node = members.get(0).status().boundTo();
    return node != null && members.stream().allMatch(claim -> node.equals(claim.status().boundTo()))
        ? cluster.ledger().node(node)
        : null;
  }

  private boolean reaches(NodeState node) {
    return pod.demand().nodeRules().selects(node.node()) && volumes.allow(node.node());
  }

  private boolean rejected(String node) {
    return members.stream().anyMatch(claim -> claim.status().rejects(node));
  }

  private boolean allHave(NodeProblem problem) {
    return members.stream().allMatch(claim -> tools.losses().problem(claim) == problem);
  }

  private Ruling waits(Reason reason, String cause) {
    return new Ruling.Wait(
        reason.because(
            cause
                + " (claim "
                + members.stream().map(Claim::phrase).collect(Collectors.joining(", claim "))
                + ")"));
  }
}
