package dev.berth.core.placement;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.core.facts.ClaimFact;
import dev.berth.core.facts.ClaimStatus;
import dev.berth.core.facts.GangFact;
import dev.berth.core.facts.GangRecord;
import dev.berth.core.facts.Key;
import dev.berth.core.facts.NodeFact;
import dev.berth.core.facts.Owner;
import dev.berth.core.facts.PodFact;
import dev.berth.core.facts.PodSeen;
import dev.berth.core.facts.Ref;
import dev.berth.core.facts.WaitingCondition;
import dev.berth.core.insight.Overview;
import dev.berth.core.insight.Totals;
import dev.berth.core.insight.Use;
import dev.berth.core.ledger.DeviceUse;
import dev.berth.core.ledger.Ledger;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.SharedGpu;
import dev.berth.core.ledger.Usage;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Lists who holds what in a survey, and what waits. */
final class Inventory {
  /**
   * Something that takes room on a node, and could give it up.
   *
   * @param holder its id in the ledger
   * @param uses its GPUs; one entry of none for a pod that has none
   */
  record Tenancy(String holder, Usage usage, List<Use> uses) {
    long milli() {
      return uses.stream().mapToLong(Use::milli).sum();
    }
  }

  private final ClusterSnapshot snapshot;
  private final Parts parts;
  private final Ledger ledger;
  private final Set<String> gpuResources;
  private final Map<String, List<Tenancy>> byNode = new HashMap<>();

  /** By group, the pod that holds its GPU. */
  private final Map<String, PodFact> reservations = new HashMap<>();

  Inventory(ClusterSnapshot snapshot) {
    this.snapshot = snapshot;
    parts = snapshot.parts;
    ledger = parts.cluster().ledger();
    gpuResources = parts.usages().gpuResources();
    for (PodState pod : snapshot.pods.values()) {
      if (!parts.rules().isReservation(pod.fact)) {
        String gang = pod.gang == null ? "" : pod.gang.key.name();
        add(pod.fact.uid(), gang.isEmpty() ? Use.POD : Use.GANG, pod.fact.ref().key(), gang);
      } else if (!pod.fact.finished()) {
        pod.fact.sharing().groups().forEach(group -> reservations.put(group, pod.fact));
      }
    }
    snapshot
        .all(ClaimFact.class)
        .forEach(
            claim ->
                add(claim.uid() + "@" + claim.status().node(), Use.CLAIM, claim.ref().key(), ""));
    for (Gang gang : parts.gangs().all()) {
      gang.slots.cells().forEach(cell -> add(cell.holder, Use.GANG, gang.key, gang.key.name()));
    }
  }

  List<Tenancy> on(String node) {
    return byNode.getOrDefault(node, List.of());
  }

  Stream<Use> uses() {
    return byNode.values().stream()
        .flatMap(List::stream)
        .flatMap(each -> each.uses().stream())
        .filter(use -> use.milli() > 0);
  }

  @Nullable PodFact reservation(String group) {
    return reservations.get(group);
  }

  Overview overview() {
    List<String> levels = parts.rules().topology().levels();
    Map<String, String> kept = holds();
    List<NodeState> nodes =
        ledger.nodes().stream()
            .filter(
                node ->
                    gpus(node) + node.node().unhealthy(gpuResources) > 0
                        || !node.groups().isEmpty())
            .sorted(Comparator.comparing(NodeState::name))
            .toList();
    return new Overview(
        levels.subList(0, levels.size() - 1),
        Totals.pools(parts.cluster(), gpuResources),
        Totals.budgets(ledger.budgets()),
        waiting(),
        nodes.stream().map(node -> machine(node, kept.getOrDefault(node.name(), ""))).toList(),
        snapshot
            .all(ClaimFact.class)
            .sorted(Comparator.comparing(claim -> claim.ref().key()))
            .map(Inventory::claim)
            .toList(),
        parts.gangs().all().stream()
            .filter(gang -> gang.stored != null)
            .sorted(Comparator.comparing(gang -> gang.key))
            .map(this::gang)
            .toList(),
        nodes.stream()
            .flatMap(node -> node.groups().stream().map(group -> group(node, group)))
            .toList());
  }

  /** By node, the waiter whose hold it is in. */
  Map<String, String> holds() {
    Map<String, String> kept = new HashMap<>();
    snapshot
        .all(PodSeen.class)
        .filter(seen -> seen.hold() != null && seen.pod().awaitsRelease())
        .forEach(seen -> kept.put(seen.hold(), "pod " + seen.pod().ref()));
    snapshot
        .all(GangFact.class)
        .forEach(
            gang -> gang.record().hold().forEach(node -> kept.put(node, "gang " + gang.ref())));
    return kept;
  }

  List<Overview.Wait> waiting() {
    Map<Waiter.Rank, Overview.Wait> queue = new TreeMap<>(Waiter.Rank.ORDER);
    for (PodSeen seen : snapshot.all(PodSeen.class).toList()) {
      PodFact pod = seen.pod();
      Gang gang = requireNonNull(snapshot.pods.get(pod.uid())).gang;
      boolean told =
          gang != null && gang.stored != null && gang.stored.record().condition() != null;
      if (!told
          && !pod.finished()
          && (pod.awaitsRelease() || (seen.waiting() != null && pod.refusal() != null))) {
        line(
            queue,
            Use.POD,
            Waiter.Rank.of(pod, parts.users().hasClaims(pod)),
            pod.priority(),
            seen.waiting());
      }
    }
    for (Gang gang : parts.gangs().all()) {
      WaitingCondition condition = gang.stored == null ? null : gang.stored.record().condition();
      if (condition != null) {
        line(queue, Use.GANG, gang.rank(), gang.rank().priority(), condition);
      }
    }
    snapshot
        .all(ClaimFact.class)
        .filter(
            claim ->
                claim.waiting() != null || !(claim.status().phase().bound() || claim.terminating()))
        .forEach(
            claim ->
                line(
                    queue,
                    Use.CLAIM,
                    Waiter.Rank.of(
                        claim.status().phase().charged() ? Waiter.Turn.REBIND : Waiter.Turn.ORDER,
                        claim.ref(),
                        claim.created()),
                    0,
                    claim.waiting()));
    return List.copyOf(queue.values());
  }

  private static void line(
      Map<Waiter.Rank, Overview.Wait> queue,
      String kind,
      Waiter.Rank rank,
      int priority,
      @Nullable WaitingCondition condition) {
    WaitingCondition shown =
        requireNonNullElse(condition, new WaitingCondition("New", "Berth has yet to decide on it"));
    queue.put(
        rank,
        new Overview.Wait(
            kind,
            rank.key().namespace(),
            rank.key().name(),
            priority,
            rank.created().toString(),
            shown.reason(),
            shown.message()));
  }

  private void add(String holder, String kind, Key key, String gang) {
    Usage usage = ledger.usage(holder);
    NodeState node = usage == null || usage.node() == null ? null : ledger.node(usage.node());
    if (usage == null || node == null) {
      return;
    }
    List<Use> uses = new ArrayList<>();
    if (usage.deviceUse() instanceof DeviceUse.Uses deviceUse) {
      long milli =
          deviceUse.share().charge(node.gpus().mib()) / Math.max(1, deviceUse.share().devices());
      for (String id : deviceUse.groups()) {
        SharedGpu group = node.group(id);
        String how =
            group != null && group.lost() ? Use.LOST : gang.isEmpty() ? Use.SHARE : Use.GANG;
        uses.add(new Use(how, key.namespace(), key.name(), node.name(), milli, id, gang));
      }
    }
    long whole = gpuResources.stream().mapToLong(usage.resources()::get).sum();
    if (whole > 0 || uses.isEmpty()) {
      uses.add(new Use(kind, key.namespace(), key.name(), node.name(), whole * 1000, "", gang));
    }
    byNode
        .computeIfAbsent(node.name(), name -> new ArrayList<>())
        .add(new Tenancy(holder, usage, uses));
  }

  private Overview.Machine machine(NodeState node, String keptFor) {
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
            .filter(resource -> fact.allocatable().get(resource) > 0)
            .map(resource -> Totals.poolOf(parts.cluster(), node.name(), resource))
            .collect(Collectors.joining(", ")),
        gpus(node),
        fact.unhealthy(gpuResources),
        keptFor,
        on(node.name()).stream()
            .flatMap(each -> each.uses().stream())
            .filter(use -> use.milli() > 0)
            .sorted(
                Comparator.comparing(Use::group)
                    .thenComparing(Use::namespace)
                    .thenComparing(Use::name))
            .toList());
  }

  private Overview.Gang gang(Gang gang) {
    GangRecord record = requireNonNull(gang.stored).record();
    Owner owner = record.owner();
    WaitingCondition condition =
        requireNonNullElse(record.condition(), new WaitingCondition("", ""));
    return new Overview.Gang(
        gang.key.namespace(),
        gang.key.name(),
        owner == null ? "" : owner.kind() + " " + owner.name(),
        record.phase(),
        record.size(),
        record.domain(),
        condition.reason(),
        condition.message(),
        gang.slots.cells().stream()
            .map(
                cell ->
                    new Overview.Rank(
                        cell.position.set(),
                        cell.position.rank(),
                        cell.slot.node(),
                        path(cell.slot.node()),
                        cell.pod == null ? "" : cell.pod.fact.ref().name(),
                        cell.slot.done()))
            .toList());
  }

  private static Overview.Claim claim(ClaimFact claim) {
    ClaimStatus status = claim.status();
    Ref user = status.user();
    WaitingCondition condition = requireNonNullElse(claim.waiting(), new WaitingCondition("", ""));
    return new Overview.Claim(
        claim.ref().namespace(),
        claim.ref().name(),
        claim.className(),
        claim.count(),
        status.phase().label(),
        requireNonNullElse(status.node(), ""),
        user == null ? "" : user.phrase(),
        condition.reason(),
        condition.message());
  }

  private Overview.Group group(NodeState node, SharedGpu group) {
    PodFact reservation = reservations.get(group.id());
    String gpu =
        reservation == null ? "" : requireNonNullElse(reservation.sharing().report().gpuId(), "");
    return new Overview.Group(
        group.id(),
        node.name(),
        group.lost() ? "Lost" : group.closed() ? "Closed" : gpu.isEmpty() ? "Reserving" : "Open",
        gpu,
        Totals.gpus(1000 - group.milliLeft(node.gpus().mib())),
        on(node.name()).stream()
            .flatMap(each -> each.uses().stream())
            .filter(use -> use.group().equals(group.id()))
            .map(use -> use.namespace() + "/" + use.name())
            .sorted()
            .toList());
  }

  private List<String> path(String name) {
    NodeState node = ledger.node(name);
    List<String> levels = parts.rules().topology().levels();
    return levels.subList(0, levels.size() - 1).stream()
        .map(level -> node == null ? "" : node.node().labels().getOrDefault(level, ""))
        .toList();
  }

  private long gpus(NodeState node) {
    return gpuResources.stream().mapToLong(node.node().allocatable()::get).sum();
  }
}
