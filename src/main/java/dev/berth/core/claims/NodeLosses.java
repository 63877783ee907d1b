package dev.berth.core.claims;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.core.filter.Cluster;
import dev.berth.core.ledger.Classes;
import dev.berth.core.ledger.Ledger;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.model.Ref;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.cluster.NodeFact;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.time.temporal.ChronoUnit;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Which nodes have lost capacity for longer than the grace, and what that means for claims there.
 */
public final class NodeLosses {
  private final Ledger ledger;
  private final Classes classes;
  private final ClaimCache cache;
  private final Duration grace;
  private final InstantSource clock;

  /** Node, then resource, to since when more has been in use than is allocatable. */
  private final Map<String, Map<String, Instant>> shortSince = new HashMap<>();

  /** The nodes that are not ready or are short, whether or not the grace is over. */
  private final Set<String> troubled = new HashSet<>();

  NodeLosses(Cluster cluster, ClaimCache cache, Duration grace, InstantSource clock) {
    this.ledger = cluster.ledger();
    this.classes = cluster.classes();
    this.cache = cache;
    this.grace = grace;
    this.clock = clock;
  }

  /** Takes in a change to a node's sums. Returns whether the node is, or just was, in trouble. */
  boolean review(String name) {
    NodeState node = ledger.node(name);
    Map<String, Instant> before = requireNonNullElse(shortSince.remove(name), Map.of());
    boolean was = troubled.remove(name);
    if (node == null) {
      return was;
    }
    for (String resource : classes.resources()) {
      if (node.free(resource) < 0) {
        // What the claims recorded outlives this process.
        Stream<Instant> recorded =
            boundTo(name, resource)
                .filter(claim -> !claim.busy())
                .map(claim -> claim.status().shortSince());
        Instant since =
            Stream.concat(recorded, Stream.ofNullable(before.get(resource)))
                .filter(Objects::nonNull)
                .min(Comparator.naturalOrder())
                .orElse(clock.instant().truncatedTo(ChronoUnit.SECONDS));
        shortSince.computeIfAbsent(name, unused -> new HashMap<>()).put(resource, since);
      }
    }
    boolean is = !node.node().ready() || shortSince.containsKey(name);
    if (is) {
      troubled.add(name);
    }
    return was || is;
  }

  /** When the next grace on a node runs out, if one is running. */
  Optional<Instant> nextDeadline(String name) {
    NodeState node = ledger.node(name);
    return Stream.concat(
            Stream.ofNullable(node == null ? null : node.node().notReadySince()),
            shortSince.getOrDefault(name, Map.of()).values().stream())
        .map(since -> since.plus(grace))
        .filter(clock.instant()::isBefore)
        .min(Comparator.naturalOrder());
  }

  /** What a claim should record about its node being short. */
  @Nullable Instant shortSince(Claim claim) {
    String node = claim.status().boundTo();
    ClassSpec gpuClass = classes.spec(claim.className());
    return node == null || gpuClass == null
        ? null
        : shortSince.getOrDefault(node, Map.of()).get(gpuClass.resource());
  }

  boolean goneOrDown(String name) {
    NodeState node = ledger.node(name);
    return node == null || overdue(node.node().notReadySince());
  }

  /** Whether a node is gone, down, or short of the resource. */
  boolean lost(String node, String resource) {
    return goneOrDown(node) || overdue(shortSince.getOrDefault(node, Map.of()).get(resource));
  }

  /** Whether any node of a class has lost capacity that the class had or used. */
  public boolean affects(ClassSpec gpuClass) {
    String resource = gpuClass.resource();
    for (String name : troubled) {
      NodeState node = ledger.node(name);
      if (node != null && gpuClass.selects(node.node()) && lost(name, resource)) {
        boolean hasClaims =
            cache.near(name).stream().anyMatch(claim -> claim.className().equals(gpuClass.name()));
        if (!goneOrDown(name) || hasClaims || node.allocatable(resource) > 0) {
          return true;
        }
      }
    }
    return false;
  }

  Problem problem(Claim claim) {
    String name = claim.status().boundTo();
    if (name == null) {
      return Problem.NONE;
    }
    NodeState account = ledger.node(name);
    if (account == null) {
      return Problem.GONE;
    }
    NodeFact node = account.node();
    ClassSpec gpuClass = classes.spec(claim.className());
    if (lost(name, gpuClass == null ? "" : gpuClass.resource())) {
      return Problem.LOSS;
    }
    if (gpuClass != null && !classes.matches(gpuClass, name)) {
      return Problem.UNMATCHED;
    }
    if (!node.ready()) {
      return Problem.NOT_READY;
    }
    if (gpuClass != null && !gpuClass.tolerates(node)) {
      return Problem.TAINTED;
    }
    return node.cordoned() ? Problem.CORDONED : Problem.NONE;
  }

  /** For example, "node a is cordoned". */
  String describe(Claim claim) {
    String node = requireNonNull(claim.status().node());
    Problem problem = problem(claim);
    ClassSpec gpuClass = classes.spec(claim.className());
    if (problem == Problem.LOSS) {
      return "node "
          + node
          + (goneOrDown(node) || gpuClass == null
              ? " is down"
              : " has fewer " + gpuClass.resource() + " than are held on it");
    }
    List<String> rivals = gpuClass == null ? List.of() : classes.on(node, gpuClass.resource());
    if (problem == Problem.UNMATCHED && rivals.contains(claim.className())) {
      return "node %s is selected by the classes %s, which share a resource name"
          .formatted(node, String.join(", ", rivals));
    }
    return "node " + node + " " + problem.words();
  }

  /**
   * Whether a claim cannot stay where it is bound.
   *
   * @param unscheduled whether a user has yet to start on a node
   */
  boolean mustLeave(Claim claim, Predicate<Ref> unscheduled) {
    return switch (problem(claim)) {
      case GONE, UNMATCHED -> true;
      case LOSS ->
          goneOrDown(requireNonNull(claim.status().node())) || isExcess(claim, unscheduled);
      default -> false;
    };
  }

  boolean wantsToLeave(Claim claim) {
    return problem(claim) == Problem.CORDONED && !stays(claim);
  }

  /** The cordoned nodes to which a set's members tie it. With more than one, it can go nowhere. */
  Set<String> stayPins(List<Claim> set) {
    Set<String> pins = new TreeSet<>();
    for (Claim claim : set) {
      String name = claim.status().boundTo();
      NodeState node = name == null ? null : ledger.node(name);
      if (node != null && node.node().cordoned() && stays(claim)) {
        pins.add(node.name());
      }
    }
    set.stream()
        .filter(claim -> problem(claim).breaksStay())
        .forEach(claim -> pins.remove(claim.status().node()));
    return pins;
  }

  /** On a short node, idle claims give way first, then those whose users have not started. */
  private boolean isExcess(Claim claim, Predicate<Ref> unscheduled) {
    String name = requireNonNull(claim.status().node());
    String resource = requireNonNull(classes.spec(claim.className())).resource();
    long over = -requireNonNull(ledger.node(name)).free(resource);
    for (Claim leaving : cache.near(name)) {
      boolean left =
          name.equals(leaving.fact().status().boundTo())
              && !name.equals(leaving.status().boundTo());
      over -= left && uses(leaving, resource) ? leaving.count() : 0;
    }
    List<Claim> movable =
        boundTo(name, resource)
            .filter(
                other -> other.status().user() == null || unscheduled.test(other.status().user()))
            .sorted(
                Comparator.comparing((Claim other) -> other.status().user() != null)
                    .thenComparing(Claim.OLDEST_FIRST))
            .toList();
    int place = movable.indexOf(claim);
    return place >= 0 && over > movable.subList(0, place).stream().mapToLong(Claim::count).sum();
  }

  private Stream<Claim> boundTo(String node, String resource) {
    return cache.near(node).stream()
        .filter(claim -> node.equals(claim.status().boundTo()) && uses(claim, resource));
  }

  private boolean uses(Claim claim, String resource) {
    ClassSpec gpuClass = classes.spec(claim.className());
    return gpuClass != null && gpuClass.resource().equals(resource);
  }

  private boolean stays(Claim claim) {
    ClassSpec gpuClass = classes.spec(claim.className());
    return gpuClass != null && gpuClass.stays();
  }

  private boolean overdue(@Nullable Instant since) {
    return since != null && !clock.instant().isBefore(since.plus(grace));
  }

  /** What is wrong with the node of a bound claim. Only the first that applies counts. */
  enum Problem {
    GONE("is gone"),
    LOSS("has lost its capacity"),
    UNMATCHED("no longer belongs to the class alone"),
    NOT_READY("is not ready"),
    TAINTED("is tainted"),
    CORDONED("is cordoned"),
    NONE("is well");

    private final String words;

    Problem(String words) {
      this.words = words;
    }

    String words() {
      return words;
    }

    boolean breaksStay() {
      return this == GONE || this == LOSS || this == UNMATCHED;
    }
  }
}
