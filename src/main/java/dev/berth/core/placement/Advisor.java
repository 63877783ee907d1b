package dev.berth.core.placement;

import static java.util.Objects.requireNonNull;

import dev.berth.core.facts.Charge;
import dev.berth.core.facts.ClaimFact;
import dev.berth.core.facts.ClassSpec;
import dev.berth.core.facts.NodeFact;
import dev.berth.core.facts.PodFact;
import dev.berth.core.facts.Reason;
import dev.berth.core.facts.Resources;
import dev.berth.core.facts.SlotSet;
import dev.berth.core.facts.WaitingCondition;
import dev.berth.core.fit.Cluster;
import dev.berth.core.fit.FilterFailure;
import dev.berth.core.fit.NodeFilter;
import dev.berth.core.fit.Room;
import dev.berth.core.fit.Simulation;
import dev.berth.core.fit.Volumes;
import dev.berth.core.gangs.GangPlanner;
import dev.berth.core.gangs.PodSets;
import dev.berth.core.gangs.Site;
import dev.berth.core.insight.Totals;
import dev.berth.core.insight.Use;
import dev.berth.core.ledger.Budgets;
import dev.berth.core.ledger.ClassAccount;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.Quota;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Works out the smallest change that would let a waiter in. */
final class Advisor {
  private static final int MAX_NAMED = 8;

  /** The reasons whose remedy needs no search. */
  private static final Map<Reason, String> PLAIN =
      Map.ofEntries(
          Map.entry(Reason.CLASS_NOT_FOUND, "create that GPUClass, or name one that exists"),
          Map.entry(Reason.CLASS_DELETED, "name another GPUClass"),
          Map.entry(Reason.BUDGETS_UNAVAILABLE, "mend that budget, or install the missing CRD"),
          Map.entry(Reason.NOT_ENTITLED, "set vgpu: true on those budgets"),
          Map.entry(Reason.RAW_KEY, "give that budget a total, or a limit for the class"),
          Map.entry(
              Reason.SHARED_GPU_LIMIT,
              "raise sharedGPUs in that budget, or end all its shares on one GPU"),
          Map.entry(Reason.CLAIM_MISSING, "create that GPUClaim"),
          Map.entry(Reason.CLAIM_IN_USE, "stop the claim's present user, or name another claim"),
          Map.entry(Reason.CORDONED, "uncordon that node"),
          Map.entry(Reason.VOLUME_NOT_READY, "have that PersistentVolumeClaim made and bound"),
          Map.entry(Reason.OTHER_GATES, "have those gates removed by whatever set them"),
          Map.entry(Reason.INVALID_REQUEST, "correct the pod, and create it again"),
          Map.entry(Reason.INVALID_GANG, "correct the request, and create the pods again"),
          Map.entry(
              Reason.GANG_INCOMPLETE,
              "create the missing pods, or raise the ResourceQuota that stops them"),
          Map.entry(
              Reason.GANG_CHANGED, "end the gang's released pods, so that it is placed afresh"),
          Map.entry(
              Reason.RELEASE_REFUSED,
              "have the API server take that pod's release: the message names what refuses it"),
          Map.entry(Reason.SLOT_IN_USE, "let the pod before it end"),
          Map.entry(Reason.HOST_FAILED, "bring that host back, or free one in the same domain"),
          Map.entry(Reason.OWNER_NOT_READY, "create or resume its owner"));

  /** Who is in the way, and what to do. */
  record Advice(List<Use> holders, List<String> changes) {
    static final Advice NONE = new Advice(List.of(), List.of());

    static Advice to(String change) {
      return new Advice(List.of(), List.of(change));
    }

    Advice and(Advice other) {
      return new Advice(
          Stream.concat(holders.stream(), other.holders.stream()).distinct().toList(),
          Stream.concat(changes.stream(), other.changes.stream()).toList());
    }
  }

  private record Way(String node, List<Inventory.Tenancy> leaving) {
    static final Comparator<Way> LEAST =
        Comparator.comparingLong(
                (Way way) -> way.leaving.stream().mapToLong(Inventory.Tenancy::milli).sum())
            .thenComparingInt(way -> way.leaving.size())
            .thenComparing(Way::node);
  }

  private final Parts parts;
  private final Cluster cluster;
  private final Inventory inventory;
  private final VictimSearch victims;

  Advisor(Parts parts, Inventory inventory) {
    this.parts = parts;
    this.inventory = inventory;
    cluster = parts.cluster();
    victims = new VictimSearch(cluster, inventory);
  }

  /** The claim is the waiter, if that is one. */
  Optional<Advice> forReason(WaitingCondition condition, @Nullable ClaimFact claim) {
    ClassSpec gpuClass = claim == null ? null : cluster.classes().spec(claim.className());
    if (Reason.HELD_FOR_OTHER.isOf(condition)) {
      String holders =
          inventory.holds().entrySet().stream()
              .filter(
                  hold -> gpuClass == null || cluster.classes().matches(gpuClass, hold.getKey()))
              .map(Map.Entry::getValue)
              .distinct()
              .sorted()
              .collect(Collectors.joining(" and "));
      return Optional.of(
          Advice.to(
              claim != null
                  ? "let " + holders + " start first"
                  : "give it a higher priority than " + holders + ", or let that start first"));
    }
    return PLAIN.entrySet().stream()
        .filter(each -> each.getKey().isOf(condition))
        .findFirst()
        .map(each -> Advice.to(each.getValue()));
  }

  Advice forPod(PodFact pod) {
    Predicate<NodeFact> mountable =
        cluster.volumes().reach(pod) instanceof Volumes.Reach.Nodes reach
            ? reach.allowed()
            : any -> true;
    // A Fit remembers the pods around it, which each try changes.
    Supplier<NodeFilter> fresh =
        () -> new NodeFilter(pod, cluster, mountable, parts.rules().limitsMemory());
    NodeFilter filter = fresh.get();
    Function<String, List<Charge>> price = node -> parts.usages().charges(pod.demand(), node);
    Optional<Way> way =
        easiest(pod.ref().namespace(), price, node -> fresh.get().check(node) instanceof Room);
    if (way.isPresent() && way.get().leaving().isEmpty()) {
      return budget(pod.ref().namespace(), price.apply(way.get().node()));
    }
    // A node that has room and is ruled out costs nobody their work.
    Optional<Advice> opening =
        cluster.ledger().nodes().stream()
            .sorted(Comparator.comparing(NodeState::name))
            .filter(filter::hasRoom)
            .flatMap(
                node ->
                    (filter.check(node) instanceof FilterFailure failure
                            ? toOpen(node.name(), failure)
                            : Optional.<String>empty())
                            .map(
                                change ->
                                    Advice.to(change)
                                        .and(
                                            budget(
                                                pod.ref().namespace(), price.apply(node.name()))))
                            .stream())
            .min(Comparator.comparing(advice -> !advice.changes().get(0).startsWith("uncordon")));
    Optional<Advice> ending =
        way.map(
            found ->
                ending(found.leaving())
                    .and(
                        budget(pod.ref().namespace(), price.apply(found.node()), found.leaving())));
    if (opening.isPresent()
        && (ending.isEmpty() || opening.get().changes().get(0).startsWith("uncordon"))) {
      return new Advice(ending.map(Advice::holders).orElse(List.of()), opening.get().changes());
    }
    return ending.orElse(
        Advice.to(
            "add a node that it fits, or ask for less: it fits none even if all their work ended"));
  }

  Advice forClaim(ClaimFact claim) {
    ClassAccount account = cluster.classes().account(claim.className());
    if (account == null) {
      return Advice.NONE;
    }
    ClassSpec spec = account.spec();
    List<Charge> charges =
        claim.status().phase().charged() ? List.of() : List.of(Charge.ofClaim(spec, claim.count()));
    Optional<Way> way =
        easiest(
            claim.ref().namespace(),
            node -> charges,
            node ->
                cluster.classes().matches(spec, node.name())
                    && spec.eligible(node.node())
                    && !claim.status().rejects(node.name())
                    && !(node.hasLostGroup() && spec.resource().equals(Resources.GPU))
                    && node.free(spec.resource()) >= claim.count());
    return way.map(found -> ending(found.leaving()))
        .orElse(
            Advice.to(
                "add a ready node of class %s with %d GPUs, or order fewer"
                    .formatted(spec.name(), claim.count())))
        .and(budget(claim.ref().namespace(), charges, way.map(Way::leaving).orElse(List.of())));
  }

  Advice forGang(Gang gang) {
    if (gang.placed() || !(parts.shapeOf(gang) instanceof PodSets.Reading.Whole whole)) {
      return Advice.NONE;
    }
    Site site = parts.site(gang).withoutBudgets();
    Function<Collection<NodeState>, GangPlanner.Plan> plan =
        nodes -> GangPlanner.plan(site, whole.sets(), nodes, List.of());
    if (plan.apply(cluster.ledger().nodes()) instanceof GangPlanner.Plan.Made made) {
      return budget(gang.key.namespace(), charges(made.sets()));
    }
    Map<String, List<Charge>> hosts = vacatedHosts(gang, whole);
    if (hosts.isEmpty()) {
      try (Simulation simulation = new Simulation(cluster)) {
        cluster.ledger().nodes().stream()
            .flatMap(node -> inventory.on(node.name()).stream())
            .filter(each -> each.milli() > 0)
            .forEach(each -> simulation.ignore(each.holder()));
        hosts = vacatedHosts(gang, whole);
      }
    }
    Set<String> names = hosts.keySet();
    List<Charge> charges = hosts.values().stream().findAny().orElse(List.of());
    List<NodeState> nodes =
        names.stream().sorted().map(name -> requireNonNull(cluster.ledger().node(name))).toList();
    return victims
        .least(names, () -> plan.apply(nodes) instanceof GangPlanner.Plan.Made)
        .map(leaving -> ending(leaving).and(budget(gang.key.namespace(), charges, leaving)))
        .orElse(
            Advice.to(
                "add hosts, or ask for fewer pods or a wider level: no domain could seat it even if all GPU work ended"));
  }

  /** The hosts that the gang would take if all GPU work ended, each with the gang's charges. */
  private Map<String, List<Charge>> vacatedHosts(Gang gang, PodSets.Reading.Whole whole) {
    Cluster vacated = cluster.vacated();
    Site site = parts.site(gang).withoutBudgets().on(vacated);
    HoldCandidate.Search search = new StarvingGang(parts, gang).search(site);
    Set<String> names =
        search == null
            ? Set.of()
            : new HoldSearch(cluster.ledger(), search)
                .best(List.copyOf(vacated.ledger().nodes()), List.of())
                .keySet();
    List<NodeState> emptied =
        names.stream().sorted().map(name -> requireNonNull(vacated.ledger().node(name))).toList();
    List<Charge> charges =
        GangPlanner.plan(site, whole.sets(), emptied, List.of())
                instanceof GangPlanner.Plan.Made made
            ? charges(made.sets())
            : List.of();
    return names.stream().collect(Collectors.toMap(name -> name, name -> charges));
  }

  /** The node on which least must end, of those where its budget falls least short. */
  private Optional<Way> easiest(
      String namespace, Function<String, List<Charge>> price, Predicate<NodeState> fits) {
    Quota quota = cluster.ledger().budgets().quota(namespace);
    return List.copyOf(cluster.ledger().nodes()).stream()
        .flatMap(
            node ->
                (fits.test(node)
                        ? Optional.of(List.<Inventory.Tenancy>of())
                        : victims.least(List.of(node.name()), () -> fits.test(node)))
                    .map(leaving -> new Way(node.name(), leaving)).stream())
        .toList()
        .stream()
        .min(
            Comparator.comparing((Way way) -> !way.leaving().isEmpty())
                .thenComparingInt(way -> quota.shortfalls(price.apply(way.node())).size())
                .thenComparing(Way.LEAST));
  }

  private List<Charge> charges(List<SlotSet> sets) {
    return Charge.merged(
        sets.stream()
            .flatMap(
                set ->
                    set.slots().stream()
                        .flatMap(
                            slot -> parts.usages().charges(set.demand(), slot.node()).stream())));
  }

  private Advice budget(String namespace, List<Charge> charges) {
    return budget(namespace, charges, List.of());
  }

  /** What leaves to make room may also make room in the budget. */
  private Advice budget(String namespace, List<Charge> charges, List<Inventory.Tenancy> leaving) {
    Budgets budgets = cluster.ledger().budgets();
    leaving.forEach(
        each ->
            cluster
                .ledger()
                .hold(each.holder(), each.usage().with(each.usage().resources(), List.of())));
    Advice advice = Advice.NONE;
    for (Quota.Shortfall lack : budgets.quota(namespace).shortfalls(charges)) {
      Predicate<Use> under =
          use ->
              budgets.quota(use.namespace()).budgets().stream()
                  .anyMatch(each -> each.spec().name().equals(lack.budget()));
      String change =
          "raise %s in budget %s from %s to %s%s"
              .formatted(
                  lack.limit().key(),
                  lack.budget(),
                  gpus(lack.limit().milli()),
                  gpus(lack.needed()),
                  lack.asked() > lack.limit().milli()
                      ? ""
                      : ", or free " + gpus(lack.needed() - lack.limit().milli()) + " under it");
      advice = advice.and(new Advice(inventory.uses().filter(under).toList(), List.of(change)));
    }
    leaving.forEach(each -> cluster.ledger().hold(each.holder(), each.usage()));
    return advice;
  }

  private Advice ending(List<Inventory.Tenancy> leaving) {
    if (leaving.isEmpty()) {
      return Advice.NONE;
    }
    List<String> nodes =
        leaving.stream().map(each -> each.uses().get(0).node()).distinct().sorted().toList();
    List<String> names =
        leaving.stream().map(each -> each.uses().get(0).phrase()).distinct().sorted().toList();
    return new Advice(
        nodes.stream()
            .flatMap(node -> inventory.on(node).stream())
            .flatMap(each -> each.uses().stream())
            .filter(use -> use.milli() > 0)
            .toList(),
        List.of(
            "end %s on %s %s"
                .formatted(some(names), nodes.size() == 1 ? "node" : "nodes", some(nodes))));
  }

  private static Optional<String> toOpen(String node, FilterFailure failure) {
    return Optional.ofNullable(
        switch (failure.kind()) {
          case CORDONED -> "uncordon node " + node;
          case NOT_READY -> "bring node " + node + " back";
          case TAINTED -> "let it tolerate the taints of node " + node;
          case NOT_SELECTED, OTHER_CLASS -> "let it select node " + node + ", which has room";
          case AFFINITY, ANTI_AFFINITY, SPREAD ->
              "relax its rules about other pods: node " + node + " " + failure.ofOne();
          default -> null;
        });
  }

  private static String some(List<String> names) {
    return String.join(", ", names.subList(0, Math.min(names.size(), MAX_NAMED)))
        + (names.size() > MAX_NAMED ? " and " + (names.size() - MAX_NAMED) + " more" : "");
  }

  private static String gpus(long milli) {
    return Totals.written(Totals.gpus(milli));
  }
}
