package dev.berth.core.claims;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.core.commands.ScaleUpNote;
import dev.berth.core.filter.Cluster;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Resources;
import dev.berth.core.model.Selector;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.cluster.Toleration;
import dev.berth.core.model.device.DeviceAsk;
import dev.berth.core.model.device.DeviceDemand;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.NodeRules;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.pod.PodRules;
import dev.berth.core.planning.ScaleUpDemand;
import dev.berth.core.pods.PodState;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** What claims, and the pods that use them, need of a new node. */
public final class ClaimScaleUps {
  private final Cluster cluster;
  private final ClaimCache cache;
  private final ClaimUsers users;
  private final NodeLosses losses;

  ClaimScaleUps(Cluster cluster, ClaimCache cache, ClaimUsers users, NodeLosses losses) {
    this.cluster = cluster;
    this.cache = cache;
    this.users = users;
    this.losses = losses;
  }

  /** The nodes on which claims hold GPUs. */
  public Stream<String> nodes() {
    return cache.all().stream().flatMap(claim -> Stream.ofNullable(claim.status().boundTo()));
  }

  /** For a claim that has no user, together with the others of its VM. */
  public Optional<ScaleUpDemand> ofClaim(Claim waiting) {
    List<Claim> set =
        users.setOf(waiting).stream()
            .filter(claim -> claim.isPending() || !Relocation.idle(List.of(claim)).isEmpty())
            .sorted(Claim.OLDEST_FIRST)
            .toList();
    if (!set.contains(waiting) || !mayMove(set)) {
      return Optional.empty();
    }
    List<Toleration> tolerations =
        set.stream().flatMap(claim -> classOf(claim).tolerations().stream()).distinct().toList();
    List<DeviceDemand.Claim> devices = new ArrayList<>();
    for (Claim claim : set) {
      ClassSpec gpuClass = classOf(claim);
      if (!gpuClass.hasPlugin()) {
        DeviceAsk ask = DeviceAsk.of("gpus", requireNonNull(gpuClass.dra()), claim.count());
        devices.add(
            new DeviceDemand.Claim(ask, Resources.of(gpuClass.resource(), claim.count()), null));
      }
    }
    Demand demand =
        Demand.taking(units(set, ClassSpec::hasPlugin), null, List.of())
            .with(
                inClasses(set, new NodeRules(Selector.ALL, List.of(), tolerations)), PodRules.NONE)
            .with(new DeviceDemand(List.of(), devices, Resources.NONE, null));
    Holder holder =
        set.stream()
            .filter(claim -> ScaleUpNote.isForRoom(claim.condition()))
            .findFirst()
            .orElse(waiting)
            .holder();
    return Optional.of(
        demand(
            holder,
            set,
            ScaleUpDemand.Part.of(PodFact.asking(holder.uid(), demand), null),
            () -> true));
  }

  /** For a gated pod, which asks in the place of its claims. */
  public Optional<ScaleUpDemand> ofPod(PodState pod) {
    PodFact fact = pod.fact();
    ClaimUser user = users.get(fact.user());
    List<Claim> claims = user == null ? List.of() : users.attachedTo(user);
    // Claims that another of the user's pods is counting on stay with it.
    if (user == null
        || claims.isEmpty()
        || !mayMove(claims)
        || !cache.coverage().usages(user.ref.uid()).isEmpty()) {
      return Optional.empty();
    }
    Demand own = fact.demand();
    Resources claimed =
        own.devices().asksForGpus() ? Resources.NONE : units(claims, ClassSpec::hasPlugin);
    Resources beyond = own.requests().minus(units(claims, any -> true)).devices();
    Demand demand =
        own.requesting(own.requests().max(claimed))
            .with(inClasses(claims, own.nodeRules()), own.podRules())
            .mounting(user.volumeClaims(fact));
    return Optional.of(
        demand(
            fact.holder(),
            claims,
            ScaleUpDemand.Part.of(
                fact.demanding(demand),
                beyond.hasDevices() ? Demand.taking(beyond, null, List.of()) : null),
            () -> pod.active() && pod.fact().awaitsRelease() && pod.assumed() == null));
  }

  private ScaleUpDemand demand(
      Holder holder, List<Claim> claims, ScaleUpDemand.Part part, BooleanSupplier stillWaits) {
    Supplier<List<String>> places =
        () ->
            claims.stream()
                .filter(cache::has)
                .map(claim -> requireNonNullElse(claim.status().boundTo(), ""))
                .toList();
    List<String> before = places.get();
    return new ScaleUpDemand(
        holder.ref(),
        holder,
        cluster.quota(holder),
        Stream.concat(Stream.of(holder.uid()), claims.stream().map(claim -> claim.ref().uid()))
            .distinct()
            .toList(),
        List.of(part),
        claims.stream()
            .filter(claim -> !claim.status().phase().charged())
            .map(Claim::fact)
            .toList(),
        () ->
            stillWaits.getAsBoolean() && places.get().equals(before)
                ? ScaleUpDemand.Progress.WAITING
                : ScaleUpDemand.Progress.DONE);
  }

  private boolean mayMove(List<Claim> claims) {
    return losses.stayPins(claims).isEmpty()
        && claims.stream().allMatch(claim -> cluster.classes().spec(claim.className()) != null);
  }

  private Resources units(List<Claim> claims, Predicate<ClassSpec> counted) {
    return claims.stream()
        .filter(claim -> counted.test(classOf(claim)))
        .map(claim -> Resources.of(classOf(claim).resource(), claim.count()))
        .reduce(Resources.NONE, Resources::plus);
  }

  private NodeRules inClasses(List<Claim> claims, NodeRules rules) {
    return rules.requiring(
        claims.stream()
            .flatMap(claim -> classOf(claim).selector().requirements().stream())
            .distinct()
            .toList());
  }

  private ClassSpec classOf(Claim claim) {
    return requireNonNull(cluster.classes().spec(claim.className()));
  }
}
