package dev.berth.core.dra;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.model.Resources;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.device.DeviceDemand;
import dev.berth.core.model.device.HeldDevices;
import dev.berth.core.model.device.ResourceClaimFact.Allocated;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What is allocated of one node's DRA devices at one moment, and what is promised. */
public final class Occupancy {
  /**
   * One ledger entry.
   *
   * @param forShares whether its GPUs are a reservation pod's
   */
  public record Holding(String id, Resources resources, HeldDevices devices, boolean forShares) {}

  /**
   * The GPUs of one class, or of none, in thousandths.
   *
   * @param gpuClass null for those of no class
   */
  public record Part(@Nullable String gpuClass, long capacity, long free) {}

  /**
   * Devices that are owed and not allocated.
   *
   * @param kept whether a GPUClaim keeps them
   */
  record Promise(Want want, boolean starting, boolean kept) {}

  private final Published published;
  private final Taken taken;
  private final List<Holding> holdings;
  private final List<Promise> promises = new ArrayList<>();
  private final Map<String, Long> free = new HashMap<>();
  private boolean blocksPlugin;

  public Occupancy(Published published, List<Holding> holdings) {
    this.published = published;
    this.holdings = holdings;
    taken = new Taken(published);
    Set<String> counted = new HashSet<>();
    Map<List<String>, Long> used = new HashMap<>();
    for (Holding holding : holdings) {
      for (DeviceDemand.Claim claim : holding.devices().claims()) {
        DeviceDemand.Tie tie = claim.tie();
        if (tie == null || counted.add(tie.uid())) {
          count(claim, holding.devices().starting());
        }
      }
      limits(holding)
          .forEach(want -> promises.add(new Promise(want, holding.devices().starting(), false)));
      keep(holding, used);
    }
    blocksPlugin |=
        published.offeredTwice()
            && promises.stream()
                .flatMap(promise -> promise.want().options())
                .anyMatch(option -> published.isOfferedTwice(option.entry()));
  }

  public Published published() {
    return published;
  }

  /** Whether the kubelet could hand out, as a device plugin's, a card that DRA has given away. */
  public boolean blocksPlugin() {
    return blocksPlugin;
  }

  /** The devices that could be allocated, less promises. Negative if a promise cannot be kept. */
  public long free(String resource) {
    return free.computeIfAbsent(resource, name -> freeIn(published.reachOf(name)));
  }

  /** The same for a GPUClass. */
  public long freeOf(String gpuClass) {
    return Math.max(0, freeIn(published.ofClass(gpuClass)));
  }

  /** How many more devices of a GPUClass can be promised, whichever the scheduler then takes. */
  public long roomFor(String gpuClass) {
    Reach reach = published.ofClass(gpuClass);
    if (reach == null || !reach.plain()) {
      return 0;
    }
    Want own = Want.of(reach, 1);
    return Stream.concat(promises.stream().map(Promise::want), recurring())
            .filter(own::touches)
            .allMatch(own::countsWith)
        ? freeOf(gpuClass)
        : 0;
  }

  /** Its GPUs of a resource name, by class. */
  public List<Part> parts(String resource) {
    Reach all = published.reachOf(resource);
    Map<String, List<Reach.Option>> byClass = new TreeMap<>();
    for (Reach.Option option : all == null ? List.<Reach.Option>of() : all.options()) {
      byClass
          .computeIfAbsent(
              option.entry().classes().stream().findFirst().orElse(""), unused -> new ArrayList<>())
          .add(option);
    }
    Set<Promise> left = Collections.newSetFromMap(new IdentityHashMap<>());
    left.addAll(promises);
    List<Part> parts = new ArrayList<>();
    byClass.forEach(
        (name, options) -> {
          long milli = taken.milliIn(options);
          for (Promise promise : promises) {
            OptionalLong price =
                promise
                    .want()
                    .options()
                    .filter(
                        option ->
                            options.stream()
                                .anyMatch(own -> own.device().id().equals(option.device().id())))
                    .mapToLong(DevicePrices::of)
                    .max();
            milli -=
                price.isPresent() && left.remove(promise)
                    ? price.getAsLong() * promise.want().count()
                    : 0;
          }
          parts.add(
              new Part(
                  name.isEmpty() ? null : name,
                  new Taken(published).milliIn(options),
                  Math.max(0, milli)));
        });
    return parts;
  }

  Taken taken() {
    return taken;
  }

  List<Promise> promises() {
    return promises;
  }

  /** What claims and slots that are in use will be owed again. */
  Stream<Want> recurring() {
    return holdings.stream()
        .map(Holding::devices)
        .filter(HeldDevices::recurs)
        .flatMap(
            held ->
                Stream.concat(
                    Stream.ofNullable(held.ofClass())
                        .flatMap(kept -> Stream.ofNullable(published.ofClass(kept.name())))
                        .map(reach -> Want.of(reach, 0)),
                    held.claims().stream()
                        .flatMap(claim -> published.wants(0, claim.ask()).stream())));
  }

  private void count(DeviceDemand.Claim claim, boolean starting) {
    List<Allocated> allocation = allocationOf(claim);
    if (allocation == null) {
      published
          .wants(0, claim.ask())
          .forEach(want -> promises.add(new Promise(want, starting, false)));
      return;
    }
    for (Allocated each : allocation) {
      Published.Entry entry = published.entry(each.device());
      if (entry != null) {
        taken.add(new Reach.Option(entry, each.consumed()), 1);
        blocksPlugin |= published.isOfferedTwice(entry);
      }
    }
  }

  /** Its extended resources. Room that is only a count is taken to be for any GPU. */
  private List<Want> limits(Holding holding) {
    List<Want> wants = new ArrayList<>();
    HeldDevices held = holding.devices();
    ClassSpec shared = holding.forShares() ? published.forShares() : null;
    holding
        .resources()
        .amounts()
        .forEach(
            (resource, amount) -> {
              long count =
                  resource.contains("/")
                      ? amount + held.ofInit().get(resource) - held.counted().get(resource)
                      : 0;
              if (count > 0) {
                Reach reach =
                    shared != null
                        ? published.ofClass(shared.name())
                        : published.provided(resource);
                reach = reach != null ? reach : published.reachOf(resource);
                Stream.ofNullable(reach).forEach(found -> wants.add(Want.of(found, count)));
              }
            });
    return wants;
  }

  /** A GPUClaim is owed what its user does not have yet. {@code used} is by user and class. */
  private void keep(Holding holding, Map<List<String>, Long> used) {
    HeldDevices.OfClass kept = holding.devices().ofClass();
    if (kept == null
        || holding.resources().amounts().keySet().stream().noneMatch(published::serves)) {
      return;
    }
    Reach reach = requireNonNullElse(published.ofClass(kept.name()), Reach.EMPTY);
    List<String> key = List.of(requireNonNullElse(kept.user(), ""), kept.name());
    long left = used.computeIfAbsent(key, unused -> takenBy(key.get(0), reach));
    used.put(key, Math.max(0, left - kept.count()));
    if (kept.count() > left) {
      promises.add(new Promise(Want.of(reach, kept.count() - left), false, true));
    }
  }

  private long takenBy(String pod, Reach reach) {
    Want all = Want.of(reach, 0);
    long count = 0;
    for (Holding holding : holdings) {
      for (DeviceDemand.Claim claim :
          holding.id().equals(pod) ? holding.devices().claims() : List.<DeviceDemand.Claim>of()) {
        List<Allocated> allocation = allocationOf(claim);
        count +=
            allocation == null
                ? published.wants(0, claim.ask()).stream()
                    .filter(all::countsWith)
                    .mapToLong(Want::count)
                    .sum()
                : allocation.stream()
                    .flatMap(each -> Stream.ofNullable(published.entry(each.device())))
                    .filter(entry -> entry.touched().intersects(reach.touched()))
                    .count();
      }
    }
    return count;
  }

  private long freeIn(@Nullable Reach reach) {
    if (reach == null) {
      return 0;
    }
    long left = taken.freeIn(reach);
    Map<BitSet, Long> spare = new HashMap<>();
    for (Promise promise : promises) {
      Want want = promise.want();
      // A claim of whose class no device is left touches nothing, and is short all the same.
      if (want.touched().intersects(reach.touched())
          || (want.touched().isEmpty() && promise.kept())) {
        left -= want.count();
        if (want.isPlain()) {
          spare.put(
              want.touched(),
              spare.computeIfAbsent(want.touched(), unused -> taken.freeIn(want.reaches().get(0)))
                  - want.count());
        }
      }
    }
    long lacking = spare.values().stream().mapToLong(each -> Math.min(0, each)).sum();
    return lacking < 0 ? lacking : Math.max(0, left);
  }

  private static @Nullable List<Allocated> allocationOf(DeviceDemand.Claim claim) {
    DeviceDemand.Tie tie = claim.tie();
    return tie == null ? null : tie.allocation();
  }
}
