package dev.berth.core.placement;

import dev.berth.core.facts.BindFact;
import dev.berth.core.facts.Charge;
import dev.berth.core.facts.Demand;
import dev.berth.core.facts.PodFact;
import dev.berth.core.facts.Quantities;
import dev.berth.core.facts.Resources;
import dev.berth.core.facts.Scheduling;
import dev.berth.core.facts.Share;
import dev.berth.core.fit.Cluster;
import dev.berth.core.ledger.DeviceUse;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.Usage;
import dev.berth.core.sharing.Roster;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** What a pod holds, from facts alone, so that a new process arrives at the same ledger. */
final class PodUsages {
  private final SchedulerConfig rules;
  private final Cluster cluster;

  PodUsages(SchedulerConfig rules, Cluster cluster) {
    this.rules = rules;
    this.cluster = cluster;
  }

  /** The resources whose pods Berth places: those of the settings, and of every class. */
  Set<String> gpuResources() {
    Set<String> all = new TreeSet<>(rules.gpuResources());
    all.addAll(cluster.classes().resources());
    return all;
  }

  boolean isGpu(String resource) {
    return rules.gpuResources().contains(resource)
        || cluster.classes().resources().contains(resource);
  }

  /** A finished pod holds nothing, nor does one that Berth still gates. */
  @Nullable Usage of(PodFact pod) {
    if (pod.finished() || pod.scheduling().gated()) {
      return null;
    }
    String node = pod.scheduling().countsOn();
    List<Charge> charges = charges(pod, node);
    if (node == null && charges.isEmpty()) {
      return null;
    }
    return usage(pod, node, deviceUse(pod), charges);
  }

  /** What a pod holds on the node that a BindRequest is taking it to. */
  Usage requested(PodFact pod, BindFact request) {
    Share share =
        pod.demand().share() != null
            ? pod.demand().share()
            : Share.ofFraction(
                Quantities.parse(String.valueOf(request.portion())).orElse(BigDecimal.ONE),
                request.groups().size());
    DeviceUse deviceUse =
        request.shared() ? new DeviceUse.Uses(request.groups(), share, true, false) : null;
    return usage(pod, request.node(), deviceUse, charges(pod, request.node()));
  }

  /** What a pod holds from the decision until the watch shows its release. */
  Usage assumed(PodFact pod, Placement placed) {
    String node = placed.node();
    return Usage.ahead(
        pod.demand(),
        node,
        placed.groups(),
        pod.ref().namespace(),
        placed.charges().stream().map(charge -> classified(charge, node, false)).toList());
  }

  /** What a demand costs its tenant on a node. */
  List<Charge> charges(Demand demand, String node) {
    return charges(demand, gpuMib(node), resource -> cluster.classes().on(node, resource));
  }

  /** What a demand costs with GPUs of this size, under the classes given for each resource. */
  List<Charge> charges(Demand demand, long gpuMib, Function<String, List<String>> classes) {

    return charges(
        demand,
        gpuMib,
        this::isGpu,
        (resource, milli) -> Charge.of(resource, classes.apply(resource), milli));
  }

  private List<Charge> charges(
      Demand demand,
      long gpuMib,
      Predicate<String> counted,
      BiFunction<String, Long, Charge> charge) {
    List<Charge> charges = new ArrayList<>();
    for (Map.Entry<String, Long> request : demand.requests().amounts().entrySet()) {
      if (counted.test(request.getKey())) {
        charges.add(charge.apply(request.getKey(), milli(request.getValue())));
      }
    }
    Share share = demand.share();
    if (share != null) {
      charges.add(
          charge.apply(
              Resources.GPU,
              Math.max(share.charge(gpuMib), rules.minShareMilli() * share.devices())));
    }
    charges.sort(Comparator.comparing(Charge::resource));
    return List.copyOf(charges);
  }

  private List<Charge> charges(PodFact pod, @Nullable String node) {
    Scheduling.Release release = pod.scheduling().release();
    if (release == null) {
      return rules.isReservation(pod) ? List.of() : rawCharges(pod.demand(), node);
    }
    // A record that cannot be read must not make the pod free.
    List<Charge> recorded =
        release.charges().isEmpty()
            ? charges(pod.demand(), gpuMib(node), resource -> List.of())
            : release.charges();
    return recorded.stream()
        .map(charge -> classified(charge, node, release.node() == null))
        .toList();
  }

  /**
   * A class that was recorded stays. The node decides for a pod from before its class existed, and
   * for one whose record was only the worst case.
   */
  private Charge classified(Charge charge, @Nullable String node, boolean worstCase) {
    return node != null && (worstCase || charge.classes().isEmpty())
        ? charge.under(cluster.classes().on(node, charge.resource()))
        : charge;
  }

  /** Every extended resource is counted, so that nothing changes when a class makes one a GPU. */
  private List<Charge> rawCharges(Demand demand, @Nullable String node) {
    return charges(
        demand,
        gpuMib(node),
        resource -> resource.contains("/"),
        (resource, milli) -> new Charge(resource, List.of(), milli, true));
  }

  /** One MiB where the size is not known, which charges a request for memory as a whole GPU. */
  private long gpuMib(@Nullable String name) {
    NodeState node = name == null ? null : cluster.ledger().node(name);
    return node == null ? 1 : node.gpus().mib();
  }

  private @Nullable DeviceUse deviceUse(PodFact pod) {
    List<String> groups = pod.sharing().groups();
    if (rules.isReservation(pod)) {
      return new DeviceUse.Reserves(groups, Roster.Reservation.of(pod).live());
    }
    Share share = pod.demand().share();
    if (share == null && pod.sharing().invalid() != null) {
      // It uses the GPU, and how much of it cannot be told.
      share = Share.ofFraction(BigDecimal.ONE, 1);
    }
    // Another scheduler has yet to choose the GPUs of a pod that is released and has no node.
    boolean unplaced = pod.scheduling().release() != null && pod.scheduling().countsOn() == null;
    return share == null || (groups.isEmpty() && !unplaced)
        ? null
        : new DeviceUse.Uses(groups, share, false, pod.terminating());
  }

  private static long milli(long units) {
    return Math.min(units, Quantities.MAX / 1000) * 1000;
  }

  private static Usage usage(
      PodFact pod, @Nullable String node, @Nullable DeviceUse deviceUse, List<Charge> charges) {
    Demand demand = pod.demand();
    return new Usage(
        node, demand.requests(), demand.hostPorts(), deviceUse, pod.ref().namespace(), charges);
  }
}
