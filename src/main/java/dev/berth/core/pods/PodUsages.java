package dev.berth.core.pods;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.commands.Attempt;
import dev.berth.core.ledger.DeviceUse;
import dev.berth.core.ledger.Pricing;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Quantities;
import dev.berth.core.model.Share;
import dev.berth.core.model.pod.BindFact;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.pod.Scheduling;
import dev.berth.core.planning.SchedulerConfig;
import dev.berth.core.sharing.Roster;
import java.math.BigDecimal;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a pod uses, from facts alone, so that a new process arrives at the same ledger. */
record PodUsages(SchedulerConfig config, Pricing pricing) {
  /** A finished pod uses nothing, nor does one that Berth still gates. */
  @Nullable Usage of(PodFact pod) {
    if (pod.finished() || pod.scheduling().gated()) {
      return null;
    }
    String node = pod.scheduling().countsOn();
    List<Charge> charges = charges(pod, node);
    return node == null && charges.isEmpty() && pod.demand().devices().claims().isEmpty()
        ? null
        : usage(pod, node, deviceUse(pod), charges);
  }

  /** What a pod uses on the node that a BindRequest is taking it to. */
  Usage requested(PodFact pod, BindFact request) {
    BigDecimal portion = Quantities.parse(String.valueOf(request.portion())).orElse(BigDecimal.ONE);
    Share share =
        requireNonNullElse(
            pod.demand().share(), Share.ofFraction(portion, request.groups().size()));
    DeviceUse use =
        request.shared() ? new DeviceUse.Uses(request.groups(), share, true, false) : null;
    return usage(pod, request.node(), use, charges(pod, request.node()));
  }

  /** What a pod uses from the decision until the watch shows its release. */
  Usage assumed(Attempt attempt) {
    PodFact pod = attempt.pod();
    String node = attempt.placement().node();
    List<Charge> charges = classified(attempt.placement().charges(), pod, node, false);
    return Usage.planned(
        pod.uid(),
        ReleaseMarks.decided(pod, attempt).holder(),
        pod.demand(),
        node,
        attempt.placement().groups(),
        charges);
  }

  private List<Charge> charges(PodFact pod, @Nullable String node) {
    Scheduling.Release release = pod.scheduling().release();
    if (config.isReservation(pod)) {
      return List.of();
    }
    if (release == null) {
      return pricing.raw(pod.demand(), node);
    }
    // A record that cannot be read must not make the pod free.
    List<Charge> recorded =
        release.charges().isEmpty()
            ? pricing.atMost(pod.demand(), pricing.gpuMib(node))
            : release.charges();
    return classified(recorded, pod, node, release.node() == null);
  }

  /**
   * A class that was recorded stays. The node decides for a pod from before its class existed, and
   * for one whose record was only the worst case.
   */
  private List<Charge> classified(
      List<Charge> charges, PodFact pod, @Nullable String node, boolean worstCase) {
    return charges.stream()
        .map(
            charge ->
                node != null && (worstCase || charge.classes().isEmpty())
                    ? charge.under(classesOn(node, pod, charge.resource()))
                    : charge)
        .toList();
  }

  /** A node's DRA devices can be of several classes, of which the pod may reach only some. */
  private List<String> classesOn(String node, PodFact pod, String resource) {
    return pricing.classes().draOn(node, resource) == null
        ? pricing.classes().on(node, resource)
        : pricing.onNode(pod.demand(), node).stream()
            .filter(charge -> charge.resource().equals(resource))
            .flatMap(charge -> charge.classes().stream())
            .distinct()
            .sorted()
            .toList();
  }

  private @Nullable DeviceUse deviceUse(PodFact pod) {
    List<String> groups = pod.sharing().groups();
    if (config.isReservation(pod)) {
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

  private static Usage usage(
      PodFact pod, @Nullable String node, @Nullable DeviceUse use, List<Charge> charges) {
    Demand demand = pod.demand();
    return new Usage(
        pod.uid(),
        pod.holder(),
        node,
        demand.requests(),
        demand.hostPorts(),
        use,
        charges,
        demand.devices().planned());
  }
}
