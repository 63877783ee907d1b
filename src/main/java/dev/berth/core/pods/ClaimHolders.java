package dev.berth.core.pods;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.core.commands.Command;
import dev.berth.core.commands.EvictionCause;
import dev.berth.core.commands.Outbox;
import dev.berth.core.dra.ResourceClaims;
import dev.berth.core.filter.Cluster;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Index;
import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Reason;
import dev.berth.core.model.Ref;
import dev.berth.core.model.Resources;
import dev.berth.core.model.Sums;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.device.DeviceDemand;
import dev.berth.core.model.device.DeviceDemand.Claim;
import dev.berth.core.model.device.DeviceDemand.Tie;
import dev.berth.core.model.device.HeldDevices;
import dev.berth.core.model.device.ResourceClaimFact;
import dev.berth.core.model.device.ResourceClaimFact.Allocated;
import dev.berth.core.model.pod.PodFact;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Counts each ResourceClaim in the ledger once: with the pods that have it, of which the oldest is
 * charged, or else by itself.
 */
final class ClaimHolders {
  /**
   * All of a claim that the pods which name it depend on.
   *
   * @param ending whether Kubernetes is about to free its devices, which then count as no
   *     allocation
   */
  private record State(
      String uid,
      boolean terminating,
      @Nullable List<Allocated> allocation,
      boolean ending,
      boolean held,
      @Nullable String node,
      @Nullable PodState payer) {}

  private final Cluster cluster;
  private final ResourceClaims claims;
  private final Outbox outbox;
  private final Function<String, @Nullable PodState> pods;
  private final Consumer<PodState> stale;
  private final Index<Key, PodState> naming = new Index<>();

  /** The pods that name a claim, and are released or on a node. */
  private final Index<Key, PodState> holding = new Index<>();

  private final Map<Key, State> states = new HashMap<>();
  private final Set<Key> unheld = new HashSet<>();
  private final ClaimCharges charges;

  ClaimHolders(
      Cluster cluster,
      ResourceClaims claims,
      Outbox outbox,
      Function<String, @Nullable PodState> pods,
      Consumer<PodState> stale) {
    this.cluster = cluster;
    this.claims = claims;
    this.outbox = outbox;
    this.pods = pods;
    this.stale = stale;
    charges = new ClaimCharges(cluster, claims);
  }

  ClaimCharges charges() {
    return charges;
  }

  void name(PodState pod, boolean present) {
    for (Key key : ClaimCharges.keys(pod)) {
      naming.set(key, pod, present);
      holding.set(key, pod, false);
      review(key);
    }
  }

  void changed(@Nullable ResourceClaimFact before, ResourceClaimFact claim) {
    Stream.of(before, claim)
        .filter(each -> each != null && each.extended())
        .flatMap(each -> each.pods().stream())
        .flatMap(uid -> Stream.ofNullable(pods.apply(uid)))
        .forEach(stale);
    review(claim.key());
  }

  void reviewUnheld() {
    List.copyOf(unheld).forEach(this::review);
  }

  /** A gated pod's claim, tied to the node on which another pod has it. It may add a problem. */
  Claim tied(PodState pod, Key key, Claim claim, List<WaitingCondition> problems) {
    State state = states.get(key);
    if (state == null || (state.allocation() == null && !state.held() && !state.ending())) {
      return claim;
    }
    boolean onNode = !claim.ask().requests().isEmpty();
    if (state.ending() && !state.held()) {
      problems.add(
          Reason.DEVICES_PENDING.because(
              "Kubernetes has yet to free ResourceClaim " + key.name() + " from its last pod"));
    } else if (onNode && state.node() == null && pod.fact.scheduling().isNative()) {
      problems.add(
          Reason.DEVICES_PENDING.because(
              "the node of ResourceClaim "
                  + key.name()
                  + " is not known until its devices are allocated and published"));
    }
    return new Claim(
        claim.ask(),
        claim.gpus(),
        new Tie(
            state.uid(), onNode ? state.node() : null, state.allocation(), state.payer() != null));
  }

  /**
   * A pod's ledger entry, with the devices that it has or is promised, and the charges that are its
   * to pay.
   */
  @Nullable Usage hold(PodState pod, @Nullable Usage usage) {
    if (!cluster.devices().enabled()) {
      return usage;
    }
    List<Key> named = ClaimCharges.keys(pod);
    if (usage == null && named.stream().anyMatch(key -> holding.get(key).contains(pod))) {
      // If its release was undone, it waits again, and is tied to where others have its claims.
      stale.accept(pod);
    }
    for (Key key : named) {
      holding.set(key, pod, usage != null);
      review(key, pod);
    }
    List<Key> reserved = claims.reservedFor(pod.fact.uid());
    Usage held = usage == null ? null : withDevices(pod, usage, named, reserved);
    reserved.forEach(this::review);
    if (usage != null && !pod.fact.terminating() && pod.assumed() == null) {
      charges
          .replaced(pod)
          .ifPresent(
              claim ->
                  outbox.sendPaced(
                      "replaced/" + pod.fact.uid(),
                      new Command.Evict(
                          pod.ref(),
                          new EvictionCause.ClaimReplaced(claim.key(), claim.uid()),
                          "its ResourceClaim "
                              + claim.key().name()
                              + " is not the one that it was released and charged for"),
                      () -> stale.accept(pod)));
    }
    return held == null || (held.node() == null && held.charges().isEmpty()) ? null : held;
  }

  private Usage withDevices(PodState pod, Usage usage, List<Key> named, List<Key> reserved) {
    if (pod.devices.isEmpty() && !usage.resources().hasDevices()) {
      return usage;
    }
    Resources own = usage.resources().minus(usage.devices().counted());
    Resources gpus = Resources.NONE;
    List<Claim> held = new ArrayList<>();
    List<Charge> paid = charges.withoutClaims(pod, usage.charges());
    for (DeviceDemand.Named each : pod.devices.named()) {
      Claim claim = claims.read(pod.ref().namespace(), each).claim();
      State state =
          each.claim() == null ? null : states.get(new Key(pod.ref().namespace(), each.claim()));
      if (claim != null && (state != null || each.planned())) {
        Resources count =
            state == null || state.allocation() == null ? claim.gpus() : gpusOf(state.allocation());
        held.add(
            new Claim(
                claim.ask(),
                count,
                state == null
                    ? null
                    : new Tie(state.uid(), usage.node(), state.allocation(), true)));
        gpus = gpus.plus(count);
        if (state == null
            || pod.equals(state.payer())
            || (state.payer() == null
                && pod.equals(
                    oldest(
                        new Key(pod.ref().namespace(), requireNonNull(each.claim())),
                        any -> true)))) {
          paid.addAll(charges.of(pod, usage, held.get(held.size() - 1)));
        }
      }
    }
    ResourceClaimFact extended =
        reserved.stream()
            .filter(key -> !named.contains(key))
            .map(claims::get)
            .filter(claim -> claim != null && claim.extended())
            .findAny()
            .orElse(null);
    Resources counted = extended == null ? gpus : gpus.plus(own.devices());
    if (extended != null) {
      held.add(
          new Claim(
              extended.ask(),
              Resources.NONE,
              new Tie(extended.uid(), usage.node(), extended.allocation(), true)));
    }
    PodFact fact = pod.decidedOn();
    boolean shared = pod.devices.named().stream().anyMatch(each -> each.template() == null);
    boolean starting = fact.scheduling().node() == null && fact.refusal() == null;
    return usage
        .with(own.plus(gpus), List.copyOf(paid))
        .holding(
            new HeldDevices(
                List.copyOf(held),
                counted,
                extended == null ? pod.devices.ofInit() : Resources.NONE,
                fact.gang() != null,
                starting,
                shared,
                null));
  }

  private void review(Key key) {
    review(key, null);
  }

  /** {@code cause} is a pod that is being counted, and need not be again. */
  private void review(Key key, @Nullable PodState cause) {
    ResourceClaimFact claim = claims.get(key);
    State now = claim == null ? null : stateOf(claim);
    State before = now == null ? states.remove(key) : states.put(key, now);
    if (!Objects.equals(before, now)) {
      for (PodState pod : naming.get(key)) {
        if (!pod.equals(cause)) {
          stale.accept(pod);
        }
      }
    }
    boolean alone =
        claim != null && now != null && now.allocation() != null && !isOnPodsNode(claim);
    if (alone || unheld.remove(key)) {
      cluster
          .ledger()
          .replace(
              "resourceclaim/" + key,
              alone ? byItself(requireNonNull(claim), requireNonNull(now)) : null);
    }
    if (alone) {
      unheld.add(key);
    }
  }

  private State stateOf(ResourceClaimFact claim) {
    List<PodState> holders = holding.get(claim.key());
    // A pod that is pinned there next waits a moment for the devices, which costs less than seeing
    // the node as full.
    boolean ending =
        claim.allocation() != null && claim.endsWithPods() && users(claim).findAny().isEmpty();
    List<Allocated> allocation = ending ? null : claim.allocation();
    String node = null;
    for (Allocated each : requireNonNullElse(allocation, List.<Allocated>of())) {
      node = node != null ? node : cluster.devices().nodeOf(each.device());
    }
    for (PodState holder : holders) {
      node = node != null ? node : holder.node();
    }
    return new State(
        claim.uid(),
        claim.terminating(),
        allocation,
        ending,
        !holders.isEmpty(),
        node,
        holders.isEmpty()
            ? null
            : oldest(claim.key(), pod -> ClaimCharges.recorded(pod, claim.uid())));
  }

  private @Nullable PodState oldest(Key key, Predicate<PodState> which) {
    return holding.get(key).stream().filter(which).min(PodState.OLDEST_FIRST).orElse(null);
  }

  private boolean isOnPodsNode(ResourceClaimFact claim) {
    return Stream.concat(
            holding.get(claim.key()).stream(), claim.extended() ? users(claim) : Stream.empty())
        .anyMatch(pod -> pod.node() != null);
  }

  private Stream<PodState> users(ResourceClaimFact claim) {
    return claim.pods().stream()
        .flatMap(uid -> Stream.ofNullable(pods.apply(uid)))
        .filter(PodState::active);
  }

  /** With no pod, it counts under the resource name alone. */
  private Usage byItself(ResourceClaimFact claim, State state) {
    Resources gpus = gpusOf(requireNonNull(claim.allocation()));
    Key key = claim.key();
    Holder holder =
        Holder.of(
            new Ref(
                ObjectKind.POD,
                "resourceclaim/" + key,
                new Key(key.namespace(), "resourceclaims/" + key.name())));
    Claim held =
        new Claim(claim.ask(), gpus, new Tie(claim.uid(), state.node(), claim.allocation(), true));
    boolean chargedToPod = state.held() || (claim.extended() && users(claim).findAny().isPresent());
    return new Usage(
        holder.uid(),
        holder,
        state.node(),
        gpus,
        List.of(),
        null,
        chargedToPod ? List.of() : ClaimCharges.raw(gpus),
        new HeldDevices(List.of(held), gpus, Resources.NONE, false, false, true, null));
  }

  private Resources gpusOf(List<Allocated> allocation) {
    Map<String, Long> gpus = new HashMap<>();
    allocation.stream()
        .flatMap(each -> Stream.ofNullable(cluster.devices().resourceOf(each.device().driver())))
        .forEach(resource -> Sums.add(gpus, resource, 1));
    return new Resources(gpus);
  }
}
