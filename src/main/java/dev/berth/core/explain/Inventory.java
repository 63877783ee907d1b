package dev.berth.core.explain;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.core.fairness.RankedUnit;
import dev.berth.core.filter.Cluster;
import dev.berth.core.gangs.Gang;
import dev.berth.core.ledger.DeviceUse;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.SharedGpu;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Holder;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Owner;
import dev.berth.core.model.Ref;
import dev.berth.core.model.Tier;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.claim.ClaimFact;
import dev.berth.core.model.claim.ClaimStatus;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.gang.GangFact;
import dev.berth.core.model.gang.GangRecord;
import dev.berth.core.model.pod.PodSeen;
import dev.berth.core.model.preemption.PreemptionRecord;
import dev.berth.core.pods.PodState;
import dev.berth.core.report.Eviction;
import dev.berth.core.report.Overview;
import dev.berth.core.report.Totals;
import dev.berth.core.report.Use;
import dev.berth.core.scheduler.Scheduler;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Lists who uses which GPUs in a snapshot. */
final class Inventory {

  private final ClusterSnapshot snapshot;
  private final Scheduler scheduler;
  private final Cluster cluster;
  private final Set<String> gpuResources;

  /** The topology's levels above the hostname. */
  private final List<String> levels;

  Inventory(ClusterSnapshot snapshot) {
    this.snapshot = snapshot;
    scheduler = snapshot.scheduler;
    cluster = scheduler.planners().cluster();
    gpuResources = cluster.pricing().gpuResources();
    List<String> all = snapshot.config.topology().levels();
    levels = all.subList(0, all.size() - 1);
  }

  /** The ledger entries on a node that could end. A reservation pod only follows its sharers. */
  Stream<Usage> on(NodeState node) {
    return node.usages().stream()
        .filter(usage -> usage.deviceUse() == null || usage.deviceUse() instanceof DeviceUse.Uses);
  }

  /** The GPUs of a ledger entry on a node. One that has none gets one use, of zero. */
  List<Use> uses(Usage usage) {
    NodeState node = requireNonNull(cluster.node(usage.node()));
    Ref holder = usage.holder().ref();
    PodState pod = scheduler.pods().get(usage.id());
    Gang own = pod == null ? null : scheduler.gangs().of(pod);
    String gang =
        holder.kind() == ObjectKind.GANG ? holder.name() : own == null ? "" : own.key().name();
    boolean vacant = holder.kind() == ObjectKind.GANG;
    List<Use> uses = new ArrayList<>();
    String tier = tierOfEntry(usage.id()).label();
    if (usage.deviceUse() instanceof DeviceUse.Uses shares) {
      long milli = shares.share().charge(node.gpuMib()) / Math.max(1, shares.share().devices());
      for (String id : shares.groups()) {
        boolean lost = requireNonNull(node.devices().sharedGpu(id)).lost();
        String kind = lost ? Use.LOST : gang.isEmpty() ? Use.SHARE : Use.GANG;
        uses.add(
            new Use(
                kind,
                holder.namespace(),
                holder.name(),
                node.name(),
                milli,
                id,
                gang,
                tier,
                vacant));
      }
    }
    long whole = gpuResources.stream().mapToLong(usage.resources()::get).sum() * Charge.WHOLE;
    if (whole > 0 || uses.isEmpty()) {
      String kind =
          holder.kind() == ObjectKind.CLAIM ? Use.CLAIM : gang.isEmpty() ? Use.POD : Use.GANG;
      uses.add(
          new Use(
              kind, holder.namespace(), holder.name(), node.name(), whole, "", gang, tier, vacant));
    }
    return uses;
  }

  Tier tierOfEntry(String id) {
    RankedUnit ranked = cluster.fairness().units().ofEntry(id);
    if (ranked != null && !ranked.ending()) {
      return ranked.tier();
    }
    return scheduler.preemptions().stream()
        .flatMap(record -> record.victims().stream())
        .filter(victim -> victim.pods().stream().anyMatch(pod -> pod.uid().equals(id)))
        .map(PreemptionRecord.Victim::tier)
        .findAny()
        .orElse(Tier.OUTSIDER);
  }

  List<Eviction> evictions() {
    return scheduler.preemptions().stream()
        .flatMap(record -> Eviction.of(record, cluster.ledger()))
        .toList();
  }

  Stream<Use> gpusOn(NodeState node) {
    return on(node).flatMap(usage -> uses(usage).stream()).filter(use -> use.milli() > 0);
  }

  Overview overview() {
    Map<String, String> held = holds();
    List<NodeState> nodes =
        cluster.nodes().stream()
            .filter(
                node ->
                    gpus(node) + node.node().unhealthy(gpuResources) > 0
                        || !node.devices().sharedGpus().isEmpty()
                        || gpusOn(node).findAny().isPresent())
            .sorted(NodeState.BY_NAME)
            .toList();
    return new Overview(
        levels,
        Totals.pools(cluster),
        Totals.budgets(cluster),
        new WaitingList(snapshot).all().stream().map(WaitingList.Entry::row).toList(),
        nodes.stream().map(node -> machine(node, held.getOrDefault(node.name(), ""))).toList(),
        snapshot
            .all(ClaimFact.class)
            .sorted(Comparator.comparing(claim -> claim.ref().key()))
            .map(Inventory::claim)
            .toList(),
        scheduler.gangs().all().stream()
            .filter(gang -> gang.storedRecord() != null)
            .sorted(Comparator.comparing(Gang::key))
            .map(this::gang)
            .toList(),
        nodes.stream()
            .flatMap(node -> node.devices().sharedGpus().stream().map(group -> group(node, group)))
            .toList(),
        evictions());
  }

  /** By node, the waiter whose hold it is in, or for which pods there are evicted. */
  Map<String, String> holds() {
    Map<String, String> held = new HashMap<>();
    scheduler
        .preemptions()
        .forEach(
            record ->
                record
                    .room()
                    .forEach(
                        room ->
                            held.put(
                                room.node(),
                                record.waiter().kind().noun() + " " + record.waiter())));
    snapshot
        .all(PodSeen.class)
        .filter(seen -> seen.hold() != null && seen.pod().awaitsRelease())
        .forEach(seen -> held.put(seen.hold(), "pod " + seen.pod().ref()));
    snapshot
        .all(GangFact.class)
        .forEach(
            gang -> gang.record().hold().forEach(node -> held.put(node, "gang " + gang.ref())));
    return held;
  }

  Map<String, String> holdsOfOthers(Holder waiter) {
    Map<String, String> held = holds();
    held.values().removeIf((waiter.ref().kind().noun() + " " + waiter.ref())::equals);
    return held;
  }

  private Overview.Machine machine(NodeState node, String heldFor) {
    NodeFact fact = node.node();
    String state =
        !fact.ready()
            ? "NotReady"
            : fact.cordoned() ? "Cordoned" : fact.taints().isEmpty() ? "Ready" : "Tainted";
    return new Overview.Machine(
        node.name(),
        path(node.name()),
        state,
        gpuResources.stream()
            .flatMap(
                resource ->
                    cluster.classes().parts(node, resource).stream()
                        .map(part -> requireNonNullElse(part.gpuClass(), resource)))
            .collect(Collectors.joining(", ")),
        gpus(node),
        fact.unhealthy(gpuResources),
        heldFor,
        gpusOn(node)
            .sorted(
                Comparator.comparing(Use::group)
                    .thenComparing(Use::namespace)
                    .thenComparing(Use::name))
            .toList());
  }

  private Overview.Gang gang(Gang gang) {
    GangRecord record = requireNonNull(gang.storedRecord());
    Owner owner = record.owner();
    WaitingCondition condition = requireNonNullElse(record.condition(), WaitingCondition.NONE);
    return new Overview.Gang(
        gang.key().namespace(),
        gang.key().name(),
        owner == null ? "" : owner.kind() + " " + owner.name(),
        record.phase(),
        record.size(),
        record.domain(),
        condition.reason(),
        condition.message(),
        gang.slots().describe(this::path));
  }

  static Overview.Claim claim(ClaimFact claim) {
    ClaimStatus status = claim.status();
    Ref user = status.user();
    WaitingCondition condition = requireNonNullElse(claim.waiting(), WaitingCondition.NONE);
    return new Overview.Claim(
        claim.ref().namespace(),
        claim.ref().name(),
        claim.className(),
        claim.count(),
        status.phase().label(),
        requireNonNullElse(status.node(), ""),
        user == null ? "" : user.phrase(),
        condition.reason(),
        condition.message(),
        Objects.toString(status.idleSince(), ""));
  }

  private Overview.Group group(NodeState node, SharedGpu group) {
    String gpu =
        node.usages().stream()
            .filter(
                usage ->
                    usage.deviceUse() instanceof DeviceUse.Reserves
                        && usage.groups().contains(group.id()))
            .map(usage -> requireNonNull(scheduler.pods().get(usage.id())).fact())
            .flatMap(reservation -> Stream.ofNullable(reservation.sharing().report().gpuId()))
            .findFirst()
            .orElse("");
    return new Overview.Group(
        group.id(),
        node.name(),
        group.lost() ? "Lost" : group.closed() ? "Closed" : gpu.isEmpty() ? "Reserving" : "Open",
        gpu,
        Totals.gpus(1000 - group.milliLeft(node.gpuMib())),
        on(node)
            .flatMap(usage -> uses(usage).stream())
            .filter(use -> use.group().equals(group.id()))
            .map(use -> use.namespace() + "/" + use.name())
            .sorted()
            .toList());
  }

  private List<String> path(String name) {
    NodeState node = cluster.node(name);
    return levels.stream()
        .map(level -> node == null ? "" : node.node().labels().getOrDefault(level, ""))
        .toList();
  }

  private long gpus(NodeState node) {
    return gpuResources.stream().mapToLong(node::allocatable).sum();
  }
}
