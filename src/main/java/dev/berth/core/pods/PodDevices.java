package dev.berth.core.pods;

import dev.berth.core.commands.Outbox;
import dev.berth.core.dra.DeviceCatalog;
import dev.berth.core.dra.ResourceClaims;
import dev.berth.core.filter.Cluster;
import dev.berth.core.model.Change;
import dev.berth.core.model.Index;
import dev.berth.core.model.Key;
import dev.berth.core.model.Reason;
import dev.berth.core.model.Resources;
import dev.berth.core.model.Sums;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.device.ClaimTemplateFact;
import dev.berth.core.model.device.DeviceDemand;
import dev.berth.core.model.device.DeviceDemand.Claim;
import dev.berth.core.model.device.DeviceDemand.Named;
import dev.berth.core.model.device.ResourceClaimFact;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.template.PodTemplate;
import dev.berth.core.planning.SchedulerConfig;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Puts what a pod's ResourceClaims ask for into its demand, and follows those claims. */
public final class PodDevices {
  private final SchedulerConfig config;
  private final DeviceCatalog catalog;
  private final ResourceClaims claims;
  private final ClaimHolders holders;
  private final Set<PodState> all = new LinkedHashSet<>();
  private final Index<Key, PodState> byTemplate = new Index<>();
  private final Index<String, PodState> byUnrunSelector = new Index<>();
  private final Set<PodState> stale = new LinkedHashSet<>();

  PodDevices(
      SchedulerConfig config,
      Cluster cluster,
      Outbox outbox,
      Function<String, @Nullable PodState> pods) {
    this.config = config;
    catalog = cluster.devices();
    claims = new ResourceClaims(catalog);
    holders = new ClaimHolders(cluster, claims, outbox, pods, stale::add);
  }

  ClaimHolders holders() {
    return holders;
  }

  public void apply(Change change, ResourceClaimFact claim) {
    holders.changed(claims.apply(change, claim), claim);
  }

  public void apply(Change change, ClaimTemplateFact template) {
    claims.apply(change, template);
    stale.addAll(byTemplate.get(template.key()));
  }

  /** Takes in a change to what DeviceClasses select. */
  public void classesChanged() {
    stale.addAll(all);
  }

  /** Takes in a change to which node has which devices. */
  public void slicesChanged() {
    holders.reviewUnheld();
  }

  public void selectorHasRun(String expression) {
    for (PodState pod : byUnrunSelector.get(expression)) {
      byUnrunSelector.set(expression, pod, false);
      stale.add(pod);
    }
  }

  /** The pods whose claims have changed since the last call. */
  List<PodState> takeStale() {
    return Sums.take(stale).stream().filter(pod -> !pod.gone).toList();
  }

  /** Takes in what the watch shows of a pod's claims; {@link DeviceDemand#NONE} at its end. */
  void name(PodState pod, DeviceDemand shown) {
    DeviceDemand now = catalog.enabled() ? shown : DeviceDemand.NONE;
    if (!now.equals(pod.devices)) {
      index(pod, false);
      pod.devices = now;
      index(pod, true);
    }
  }

  /** The pod, with what its claims ask for as they are now. */
  PodFact resolve(PodState pod, PodFact fact) {
    if (pod.devices.isEmpty()) {
      return fact.demanding(fact.demand().with(DeviceDemand.NONE));
    }
    Demand demand = fact.demand().with(read(fact, pod.devices, pod));
    // A reservation pod's claim is made just after it.
    boolean awaitsClaim = config.isReservation(fact) && !pod.devices.named().isEmpty();
    return fact.demanding(
        awaitsClaim ? demand.requesting(demand.requests().with(Resources.GPU, 1)) : demand);
  }

  /** The same for a pod template. */
  public PodTemplate resolve(PodTemplate template) {
    Demand demand = template.pod().demand();
    return demand.devices().isEmpty()
        ? template
        : template.asking(
            demand.with(
                catalog.enabled()
                    ? read(template.pod(), demand.devices(), null)
                    : DeviceDemand.NONE));
  }

  private DeviceDemand read(PodFact fact, DeviceDemand shown, @Nullable PodState pod) {
    boolean waits = fact.awaitsRelease() && (pod == null || pod.assumed() == null);
    List<Claim> read = new ArrayList<>();
    List<WaitingCondition> problems = new ArrayList<>();
    for (Named named : shown.named()) {
      ResourceClaims.Reading reading = claims.read(fact.ref().namespace(), named);
      Stream.ofNullable(reading.problem()).forEach(problems::add);
      Claim claim = reading.claim();
      if (claim != null) {
        Stream.ofNullable(misuse(fact, named, claim)).forEach(problem -> problems.add(0, problem));
        read.add(
            waits && pod != null && named.claim() != null
                ? holders.tied(pod, new Key(fact.ref().namespace(), named.claim()), claim, problems)
                : claim);
      }
    }
    List<String> unrun =
        !waits
            ? List.of()
            : read.stream()
                .flatMap(claim -> claim.ask().selectors())
                .filter(expression -> !catalog.hasRun(expression))
                .toList();
    if (!unrun.isEmpty()) {
      problems.add(
          Reason.DEVICES_PENDING.because("its selectors are being run on the cluster's devices"));
      Stream.ofNullable(pod)
          .forEach(
              waiter -> unrun.forEach(expression -> byUnrunSelector.set(expression, waiter, true)));
    }
    return new DeviceDemand(
        List.of(),
        List.copyOf(read),
        shown.ofInit(),
        waits && !problems.isEmpty() ? problems.get(0) : null);
  }

  private static @Nullable WaitingCondition misuse(PodFact pod, Named named, Claim claim) {
    if (claim.gpus().amounts().isEmpty()) {
      return null;
    }
    if (pod.demand().share() != null) {
      return Reason.INVALID_REQUEST.because(
          "a pod with a ResourceClaim for a GPU cannot also have a share");
    }
    return pod.gang() != null && named.template() == null
        ? Reason.DEVICE_UNSUPPORTED.because(
            "the pods of a gang cannot share ResourceClaim "
                + named.claim()
                + "; give each its own, from a ResourceClaimTemplate")
        : null;
  }

  private void index(PodState pod, boolean present) {
    if (present && !pod.devices.isEmpty()) {
      all.add(pod);
    } else {
      all.remove(pod);
    }
    for (Named named : pod.devices.named()) {
      byTemplate.set(
          named.template() == null ? null : new Key(pod.ref().namespace(), named.template()),
          pod,
          present);
    }
    holders.name(pod, present);
  }
}
