package dev.berth.core.fairness;

import dev.berth.core.dra.Occupancy;
import dev.berth.core.ledger.Changes;
import dev.berth.core.ledger.Entitlement;
import dev.berth.core.ledger.Ledger;
import dev.berth.core.ledger.Limits;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.Pricing;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Charge;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Sums;
import dev.berth.core.model.device.DeviceDemand;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.NodeRules;
import dev.berth.core.model.pod.PodRules;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * The pools that GPUs are shared out in: one for each class, and one for each resource on the nodes
 * of no class.
 */
public final class Pools {
  private static final int MAX_UNUSED = 256;

  private final Ledger ledger;
  private final Pricing pricing;
  private final Changes changes;
  private final Map<Demand, Map<String, Long>> reach = new HashMap<>();

  /** The asks that were last given up, oldest first. Another pod like the last one is likely. */
  private final Set<Demand> unused = new LinkedHashSet<>();

  private final Map<String, Long> capacity = new TreeMap<>();
  private final Map<String, String> resources = new HashMap<>();
  private final Map<String, Long> unitSizes = new HashMap<>();
  private final List<NodeState> closed = new ArrayList<>();
  private long seen = -1;

  Pools(Pricing pricing, Changes changes) {
    this.pricing = pricing;
    this.changes = changes;
    ledger = pricing.ledger();
  }

  /** The part of a demand that says how many GPUs it asks for, and in which pools. */
  public static Demand ask(Demand demand) {
    NodeRules rules = demand.nodeRules();
    return demand
        .devicesOnly()
        .with(new NodeRules(rules.selector(), rules.affinity(), List.of()), PodRules.NONE);
  }

  public String of(String node, String resource) {
    List<String> classes = pricing.classes().on(node, resource);
    return classes.isEmpty() ? resource : Limits.CLASS_PREFIX + classes.get(0);
  }

  /** Thousandths of a GPU by pool. A charge that is under several classes counts in each. */
  public Map<String, Long> of(Collection<Charge> charges) {
    Map<String, Long> gpus = new TreeMap<>();
    for (Charge charge : charges) {
      if (charge.classes().isEmpty() && pricing.isGpu(charge.resource())) {
        Sums.add(gpus, charge.resource(), charge.milli());
      }
      charge.classes().forEach(name -> Sums.add(gpus, Limits.CLASS_PREFIX + name, charge.milli()));
    }
    return gpus;
  }

  /** The same for ledger entries. Those on a node count in the pool that it is in now. */
  public Map<String, Long> heldBy(Stream<Usage> usages) {
    return of(
        usages
            .flatMap(
                usage -> {
                  String node = usage.node();
                  return node == null || ledger.node(node) == null
                      ? usage.charges().stream()
                      : usage.charges().stream().map(charge -> asOn(node, charge, 1));
                })
            .toList());
  }

  /** What each of these asks would take, times its number, in each pool that it allows. */
  Map<String, Long> reachedBy(Map<Demand, Long> asks) {
    Map<String, Long> gpus = new TreeMap<>();
    asks.forEach(
        (ask, count) ->
            reach
                .computeIfAbsent(ask, this::findReach)
                .forEach((pool, milli) -> Sums.add(gpus, pool, milli * count)));
    return gpus;
  }

  /** Drops what is remembered of an ask, once many others have followed it. */
  void forget(Demand ask) {
    unused.add(ask);
    if (unused.size() > MAX_UNUSED) {
      Demand oldest = unused.iterator().next();
      unused.remove(oldest);
      reach.remove(oldest);
    }
  }

  /** By pool, the GPUs of the nodes that are ready and not cordoned. */
  Map<String, Long> capacity() {
    return capacity;
  }

  String resourceOf(String pool) {
    return resources.getOrDefault(pool, pool);
  }

  /** By pool, what some tenants hold on the other nodes. */
  Map<String, Long> onClosedNodes(Predicate<String> tenants) {
    return of(
        closed.stream()
            .flatMap(
                node ->
                    node.usages().stream()
                        .filter(usage -> tenants.test(usage.holder().tenant()))
                        .flatMap(
                            usage ->
                                usage.holder().ref().kind() == ObjectKind.CLAIM
                                    ? pricing
                                        .onNode(
                                            Demand.taking(usage.resources(), null, List.of()),
                                            node.name())
                                        .stream()
                                    : usage.charges().stream()
                                        .map(
                                            charge ->
                                                asOn(node.name(), charge, Integer.MAX_VALUE))))
            .toList());
  }

  /**
   * Under the first of its node's classes. DRA devices of one node can differ in class, so theirs
   * stays.
   */
  private Charge asOn(String node, Charge charge, int classes) {
    return pricing.classes().draOn(node, charge.resource()) != null
        ? charge
        : charge.under(
            pricing.classes().on(node, charge.resource()).stream().limit(classes).toList());
  }

  /** Follows the nodes and classes. Returns whether any had changed. */
  boolean refresh() {
    long now =
        ledger.nodeFacts() + changes.of(Changes.Topic.CLASSES) + pricing.devices().lateAnswers();
    if (now == seen) {
      return false;
    }
    seen = now;
    reach.clear();
    capacity.clear();
    closed.clear();
    Set<String> gpuResources = pricing.gpuResources();
    for (NodeState node : ledger.nodes()) {
      boolean open = node.node().ready() && !node.node().cordoned();
      for (String resource : gpuResources) {
        for (Occupancy.Part part : pricing.classes().parts(node, resource)) {
          String pool = part.gpuClass() == null ? resource : Limits.CLASS_PREFIX + part.gpuClass();
          resources.put(pool, resource);
          unitSizes.put(pool, pricing.classes().unitSize(node.name(), resource));
          capacity.merge(
              pool, open ? Math.min(part.capacity(), Entitlement.MAX_MILLI) : 0, Long::sum);
        }
      }
      if (!open) {
        closed.add(node);
      }
    }
    return true;
  }

  /** A share of memory counts as on the pool's largest GPU. */
  private Map<String, Long> findReach(Demand ask) {
    Map<String, Long> largest = new HashMap<>();
    Map<String, Long> onDra = new HashMap<>();
    List<Charge> asked = pricing.anywhere(ask.with(DeviceDemand.NONE), 1, null);
    for (NodeState node : ledger.nodes()) {
      if (node.published() != null && ask.nodeRules().selects(node.node())) {
        of(pricing.onNode(ask, node.name()).stream()
                .filter(charge -> node.hasDraGpus(charge.resource()))
                .toList())
            .forEach(
                (pool, milli) ->
                    onDra.merge(pool, Math.min(milli, Entitlement.MAX_MILLI), Math::max));
      }
      for (Charge charge : ask.nodeRules().selects(node.node()) ? asked : List.<Charge>of()) {
        String pool = of(node.name(), charge.resource());
        if (node.node().allocatable().get(charge.resource()) > 0 && allows(ask, pool)) {
          largest.merge(pool, node.gpuMib(), Math::max);
        }
      }
    }
    largest.replaceAll(
        (pool, mib) ->
            Math.min(
                Entitlement.MAX_MILLI,
                Charge.milli(
                    pricing
                        .under(
                            ask,
                            mib,
                            resource -> List.of(),
                            resource -> unitSizes.getOrDefault(pool, Charge.WHOLE))
                        .stream()
                        .filter(charge -> charge.resource().equals(resourceOf(pool)))
                        .toList())));
    onDra.keySet().removeIf(pool -> !allows(ask, pool));
    onDra.forEach((pool, milli) -> largest.merge(pool, milli, Math::max));
    return largest;
  }

  private static boolean allows(Demand ask, String pool) {
    return ask.className() == null || pool.equals(Limits.CLASS_PREFIX + ask.className());
  }
}
