package dev.berth.core.autoscaling;

import static java.util.Objects.requireNonNull;

import dev.berth.core.commands.Placeholder;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.model.Requirement;
import dev.berth.core.model.Resources;
import dev.berth.core.model.cluster.Autoscaler;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.pod.NodeRules;
import java.time.Instant;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The nodes whose unused GPUs an autoscaler must not count on, since Berth would not give them to
 * the waiter. A node that may have been bought for a waiter stays open to it, or a useless one
 * would be bought again and again.
 */
final class ClosedNodes {
  private final UnusedGpus unused;
  private final Resources reservationCost;
  private final Instant now;
  private final Map<ScaleUp, Set<NodeState>> byWaiter = new HashMap<>();

  /**
   * Karpenter can only be told with a label, which closes a node to all. Null for Cluster
   * Autoscaler.
   */
  private final @Nullable Set<NodeState> labelled;

  ClosedNodes(
      Autoscaler provider,
      UnusedGpus unused,
      Resources reservationCost,
      List<ScaleUp> asking,
      Instant now) {
    this.unused = unused;
    this.reservationCost = reservationCost;
    this.now = now;
    asking.stream()
        .filter(waiter -> waiter.bundles.get(0).waiters.get(0).equals(waiter))
        .forEach(waiter -> byWaiter.put(waiter, closedTo(waiter)));
    labelled =
        provider == Autoscaler.KARPENTER
            ? Stream.concat(
                    unused.nodes().stream().filter(unused::isKept),
                    byWaiter.values().stream().flatMap(Set::stream))
                .collect(Collectors.toSet())
            : null;
  }

  /** The nodes that are to have the label. */
  Set<String> labelled() {
    return labelled == null
        ? Set.of()
        : labelled.stream().map(NodeState::name).collect(Collectors.toSet());
  }

  /**
   * The placeholders that are named after a waiter. A gang has none for the pods that fit on closed
   * nodes.
   */
  Map<Placeholder, Bundle> placeholders(ScaleUp waiter) {
    if (!byWaiter.containsKey(waiter)) {
      return Map.of();
    }
    List<NodeState> closed = closed(waiter).stream().sorted(NodeState.BY_NAME).toList();
    // While the autoscaler chooses the domain, a closed node may be in another.
    List<Bundle> fitted =
        waiter.demand.isGang()
            ? unused.fitting(
                waiter.bundles.stream()
                    .filter(bundle -> bundle.constraints.together().isEmpty())
                    .toList(),
                closed)
            : List.of();
    Set<Bundle> spared = fitted.size() < waiter.bundles.size() ? new HashSet<>(fitted) : Set.of();
    Map<Placeholder, Bundle> placeholders = new LinkedHashMap<>();
    for (int index = 0; index < waiter.bundles.size(); index++) {
      Bundle bundle = waiter.bundles.get(index);
      if (!spared.contains(bundle)) {
        placeholders.put(placeholder(waiter, index), bundle);
      }
    }
    return placeholders;
  }

  /** The open nodes on which the autoscaler would fit one of a waiter's placeholders. */
  List<NodeState> openWithRoom(ScaleUp waiter) {
    Set<NodeState> closed = closed(waiter.bundles.get(0).waiters.get(0));
    return seemToFit(waiter)
        .filter(node -> !closed.contains(node) && !unused.isKept(node))
        .toList();
  }

  private Placeholder placeholder(ScaleUp waiter, int index) {
    Bundle bundle = waiter.bundles.get(index);
    Placeholder.Spec spec = bundle.spec(reservationCost, waiter.isOverdue(now));
    List<String> hostnames = List.of();
    if (labelled == null) {
      hostnames =
          seemToFit(bundle)
              .filter(closed(waiter)::contains)
              .flatMap(node -> Stream.ofNullable(node.node().labels().get(NodeFact.HOSTNAME)))
              .toList();
    } else {
      NodeRules open =
          spec.rules()
              .requiring(
                  List.of(new Requirement(Autoscaler.CLOSED_LABEL, "DoesNotExist", List.of())));
      spec =
          new Placeholder.Spec(
              spec.requests(), open, spec.devices(), spec.together(), spec.apart());
    }
    return new Placeholder(
        waiter.demand.subject().uid(),
        index,
        requireNonNull(waiter.start),
        spec,
        waiter.domain,
        hostnames);
  }

  private Set<NodeState> closed(ScaleUp waiter) {
    return labelled != null ? labelled : byWaiter.getOrDefault(waiter, Set.of());
  }

  private Set<NodeState> closedTo(ScaleUp waiter) {
    return seemToFit(waiter)
        .filter(node -> unused.isKept(node) || isOfNoUse(node, waiter))
        .collect(Collectors.toSet());
  }

  /** A waiter that is no gang would be on any node that took it. */
  private boolean isOfNoUse(NodeState node, ScaleUp waiter) {
    return waiter.mayHaveBought(node.node())
        ? unused.isCrowded(node, waiter.bundles.get(0).pods.get(0))
        : !waiter.demand.isGang() || unused.fitting(waiter.bundles, List.of(node)).isEmpty();
  }

  private Stream<NodeState> seemToFit(ScaleUp waiter) {
    return waiter.bundles.stream().flatMap(this::seemToFit).distinct();
  }

  private Stream<NodeState> seemToFit(Bundle bundle) {
    return unused
        .seemToFit(
            bundle.needs(reservationCost, bundle.waiters.get(0).isOverdue(now)),
            bundle.constraints.rules())
        .stream();
  }
}
