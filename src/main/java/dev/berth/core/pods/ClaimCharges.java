package dev.berth.core.pods;

import dev.berth.core.commands.Attempt;
import dev.berth.core.commands.Placement;
import dev.berth.core.dra.ResourceClaims;
import dev.berth.core.filter.Cluster;
import dev.berth.core.ledger.DeviceUse;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Key;
import dev.berth.core.model.Resources;
import dev.berth.core.model.device.DeviceDemand;
import dev.berth.core.model.device.DeviceDemand.Claim;
import dev.berth.core.model.device.ResourceClaimFact;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.Scheduling;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/** What a pod's release records about its ResourceClaims, and what they cost from then on. */
record ClaimCharges(Cluster cluster, ResourceClaims claims) {
  /** Stands for a claim in the record of a pod that has none, and is released with no pin. */
  private static final String NO_CLAIM = "none";

  static List<Key> keys(PodState pod) {
    List<DeviceDemand.Named> named = pod.devices.named();
    return named.isEmpty()
        ? List.of()
        : named.stream()
            .flatMap(each -> Stream.ofNullable(each.claim()))
            .map(name -> new Key(pod.ref().namespace(), name))
            .toList();
  }

  static boolean recorded(PodState pod, String claim) {
    return record(pod).stream().anyMatch(charge -> charge.claim().equals(claim));
  }

  static List<Charge> raw(Resources gpus) {
    return new TreeMap<>(gpus.amounts())
        .entrySet().stream()
            .map(
                each ->
                    Charge.ofUnits(each.getKey(), List.of(), each.getValue(), Charge.WHOLE).raw())
            .toList();
  }

  /**
   * With each claim's uid and its whole price, since the pod that pays for it now may end first.
   */
  Placement complete(PodState pod, Placement placed) {
    String node = placed.node();
    if (pod.devices.named().isEmpty() && (node != null || !pod.fact.scheduling().isNative())) {
      return placed;
    }
    Demand demand = pod.fact.demand().with(pod.fact.demand().devices().ofAnyPod());
    List<Charge> priced =
        node != null
            ? cluster.pricing().onNode(demand, node)
            : cluster
                .pricing()
                .orOnDra(
                    List.of(),
                    demand,
                    cluster.nodes().stream()
                        .filter(each -> demand.nodeRules().selects(each.node()))
                        .toList());
    List<Charge> all =
        new ArrayList<>(
            placed.charges().stream().filter(charge -> charge.claim().isEmpty()).toList());
    List<Charge> free = new ArrayList<>();
    for (int i = 0; i < pod.devices.named().size(); i++) {
      String place = Integer.toString(i);
      String name = pod.devices.named().get(i).claim();
      ResourceClaimFact claim =
          name == null ? null : claims.get(new Key(pod.ref().namespace(), name));
      String uid = claim == null ? NO_CLAIM : claim.uid();
      if (!all.addAll(
          priced.stream()
              .filter(charge -> charge.claim().equals(place))
              .map(charge -> charge.forClaim(uid))
              .toList())) {
        free.add(Charge.free(uid));
      }
    }
    all.addAll(all.isEmpty() && free.isEmpty() ? List.of(Charge.free(NO_CLAIM)) : free);
    return new Placement(node, placed.groups(), placed.gpuMib(), List.copyOf(all), placed.fixed());
  }

  /** Those of a pod's charges that do not go with a claim that it still has. */
  List<Charge> withoutClaims(PodState pod, List<Charge> charges) {
    List<Charge> rest = new ArrayList<>(charges);
    rest.removeIf(charge -> charge.units() == 0);
    for (Key key : keys(pod)) {
      ResourceClaimFact claim = claims.get(key);
      rest.removeIf(charge -> claim != null && charge.claim().equals(claim.uid()));
    }
    return rest;
  }

  /** What the pod that pays for a claim is charged for it. */
  List<Charge> of(PodState pod, Usage usage, Claim claim) {
    String uid = claim.tie() == null ? NO_CLAIM : claim.tie().uid();
    List<Charge> recorded =
        usage.charges().stream()
            .filter(charge -> charge.units() > 0 && charge.claim().equals(uid))
            .toList();
    if (!recorded.isEmpty()
        || claim.gpus().amounts().isEmpty()
        || usage.deviceUse() instanceof DeviceUse.Reserves) {
      return uid.equals(NO_CLAIM) && !recorded.isEmpty() ? List.of() : recorded;
    }
    String node = usage.node();
    boolean released = pod.assumed() != null || pod.fact.scheduling().release() != null;
    return !released || node == null
        ? raw(claim.gpus())
        : cluster
            .pricing()
            .onNode(
                Demand.taking(Resources.NONE, null, List.of())
                    .with(
                        new DeviceDemand(List.of(), List.of(claim.untied()), Resources.NONE, null)),
                node);
  }

  /** A claim of the pod's that has taken the name of one that it was released with. */
  Optional<ResourceClaimFact> replaced(PodState pod) {
    return record(pod).stream().allMatch(charge -> charge.claim().isEmpty())
        ? Optional.empty()
        : existing(pod).filter(claim -> !recorded(pod, claim.uid())).findFirst();
  }

  private Stream<ResourceClaimFact> existing(PodState pod) {
    return keys(pod).stream().flatMap(key -> Stream.ofNullable(claims.get(key)));
  }

  private static List<Charge> record(PodState pod) {
    Attempt assumed = pod.assumed();
    Scheduling.Release release = pod.fact.scheduling().release();
    return assumed != null
        ? assumed.placement().charges()
        : release == null ? List.of() : release.charges();
  }
}
