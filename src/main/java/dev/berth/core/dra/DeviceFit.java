package dev.berth.core.dra;

import dev.berth.core.dra.Refusal.Cause;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Resources;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.device.DeviceDemand;
import dev.berth.core.model.pod.Demand;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Says whether a pod may be pinned to a node for its DRA devices. Berth cannot choose the devices,
 * so it promises only what holds for any choice of the scheduler's.
 *
 * @param recurs whether the devices will be owed again when the pod ends, as a gang's are
 */
public record DeviceFit(Demand demand, Resources ofContainers, boolean recurs) {
  public DeviceFit(Demand demand, boolean recurs) {
    this(demand, demand.ofContainers(), recurs);
  }

  /**
   * The GPUClaims of one class that a pod uses.
   *
   * @param bound the part of {@code count} that the node keeps already
   */
  public record Cover(ClassSpec gpuClass, long count, long bound) {}

  /** Why a node on which the pod's devices are promised already no longer has such devices. */
  public @Nullable Refusal checkPromised(Published node) {
    Refusal refusal = checkEach(node, new ArrayList<>());
    return refusal != null && refusal.cause() == Cause.UNEVALUATED ? null : refusal;
  }

  /** Null if the pod fits, or asks for nothing there. */
  public @Nullable Refusal check(Occupancy node, List<Cover> covers) {
    Published published = node.published();
    List<Want> wants = new ArrayList<>();
    Refusal refusal = checkEach(published, wants);
    if (refusal != null) {
      return refusal;
    }
    List<Want> own = covers.isEmpty() ? wants : beyond(covers, wants, published);
    if (own == null) {
      return Refusal.of(Cause.OUTSIDE_CLAIM);
    }
    return own.isEmpty() ? null : checkRoom(own, node);
  }

  /** Fills in the pod's requests, and checks each whatever is free. */
  private @Nullable Refusal checkEach(Published node, List<Want> wants) {
    Refusal refusal = read(node, wants);
    for (int i = 0; refusal == null && i < wants.size(); i++) {
      refusal = checkAlone(wants.get(i), node);
    }
    return refusal;
  }

  private @Nullable Refusal read(Published node, List<Want> wants) {
    List<DeviceDemand.Claim> claims = demand.devices().claims();
    for (int i = 0; i < claims.size(); i++) {
      if (claims.get(i).tie() == null) {
        wants.addAll(node.wants(i, claims.get(i).ask()));
      }
    }
    for (Map.Entry<String, Long> limit : ofContainers.amounts().entrySet()) {
      String resource = limit.getKey();
      if (resource.contains("/") && node.serves(resource)) {
        Reach reach = node.provided(resource);
        if (reach == null) {
          return new Refusal(Cause.NOT_PROVIDED, resource);
        }
        wants.add(Want.of(reach, limit.getValue() + demand.devices().ofInit().get(resource)));
      }
    }
    return null;
  }

  private @Nullable Refusal checkAlone(Want want, Published node) {
    Refusal problem = want.problem();
    if (problem != null) {
      return problem;
    }
    if (want.touched().isEmpty()
        && want.reaches().stream().allMatch(reach -> reach.options().isEmpty())) {
      return Refusal.of(Cause.NO_MATCH);
    }
    if (node.offeredTwice()
        && want.options().anyMatch(option -> node.isOfferedTwice(option.entry()))) {
      return Refusal.of(Cause.OFFERED_TWICE);
    }
    String className = demand.className();
    return className != null
            && want.options()
                .map(Reach.Option::entry)
                .anyMatch(
                    entry ->
                        entry.resource() != null && !entry.classes().equals(List.of(className)))
        ? new Refusal(Cause.OTHER_CLASS, className)
        : null;
  }

  /**
   * What the node must have besides the GPUClaims that it keeps. Null if the pod could get other
   * GPUs than theirs.
   */
  private static @Nullable List<Want> beyond(List<Cover> covers, List<Want> wants, Published node) {
    List<Want> rest = new ArrayList<>(wants);
    List<Want> more = new ArrayList<>();
    for (Cover cover : covers) {
      Reach reach = node.ofClass(cover.gpuClass().name());
      if (reach != null) {
        Want all = Want.of(reach, 0);
        long asked = rest.stream().filter(all::countsWith).mapToLong(Want::count).sum();
        rest.removeIf(all::countsWith);
        // A claim's charge is spent by units, which would cover several parts of a GPU for each.
        if (asked > cover.count()
            && reach.options().stream().anyMatch(option -> option.entry().milli() < Charge.WHOLE)) {
          return null;
        }
        long lacking = Math.max(asked, cover.count()) - cover.bound();
        more.addAll(lacking > 0 ? List.of(Want.of(reach, lacking)) : List.of());
      }
    }
    return rest.stream().anyMatch(Want::takesGpus)
        ? null
        : Stream.concat(rest.stream(), more.stream()).toList();
  }

  private @Nullable Refusal checkRoom(List<Want> own, Occupancy node) {
    boolean alone = own.size() == 1 && own.get(0).isPlain() && own.get(0).count() > 0;
    if (!alone && !new DeviceSearch(own, node.taken()).finds()) {
      return Refusal.of(Cause.IN_USE);
    }
    Refusal refusal = null;
    for (Want want : own) {
      Cause cause = besidePromises(want, own, node, alone);
      if (cause != null && (refusal == null || cause.compareTo(refusal.cause()) < 0)) {
        refusal = Refusal.of(cause);
      }
    }
    return refusal;
  }

  /** Requests that compete must be plain and have the same reach. Counting is then enough. */
  private @Nullable Cause besidePromises(
      Want want, List<Want> own, Occupancy node, boolean mustCount) {
    boolean ownCount = mustCount || own.stream().filter(want::touches).allMatch(want::countsWith);
    Cause cause =
        recurs
                && node.recurring()
                    .anyMatch(other -> other.touches(want) && !(ownCount && other.countsWith(want)))
            ? Cause.PROMISED
            : null;
    long promised = 0;
    for (Occupancy.Promise promise : node.promises()) {
      if (promise.want().touches(want)) {
        if (ownCount && promise.want().countsWith(want)) {
          promised += promise.want().count();
        } else {
          cause = promise.starting() && cause != Cause.PROMISED ? Cause.STARTING : Cause.PROMISED;
        }
      }
    }
    boolean lacking =
        (promised > 0 || mustCount)
            && promised
                    + (mustCount
                        ? want.count()
                        : own.stream().filter(want::touches).mapToLong(Want::count).sum())
                > node.taken().freeIn(want.reaches().get(0));
    return lacking ? Cause.IN_USE : cause;
  }
}
