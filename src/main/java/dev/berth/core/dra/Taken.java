package dev.berth.core.dra;

import static java.util.Objects.requireNonNull;

import dev.berth.core.model.device.Device;
import dev.berth.core.model.device.ResourceClaimFact.Allocated;
import java.math.BigDecimal;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** What is taken of one node's devices, of their capacity and of their counters. */
final class Taken {
  private final Map<Device.Counter, BigDecimal> countersLeft;
  private final Map<Device.Id, Integer> allocations = new HashMap<>();
  private final Set<Device.Id> whole = new HashSet<>();
  private final Map<Device.Id, Map<String, BigDecimal>> consumed = new HashMap<>();

  Taken(Slices.OfNode node, Collection<Allocated> allocated) {
    countersLeft = new HashMap<>(node.counters());
    Map<Device.Id, List<Allocated>> byDevice =
        allocated.stream().collect(Collectors.groupingBy(Allocated::device));
    for (Device device : node.devices()) {
      byDevice
          .getOrDefault(device.id(), List.of())
          .forEach(each -> add(new Reach.Option(device, each.consumed()), 1));
    }
  }

  /** Whether a device has no allocation, and its counters allow one. */
  boolean isFree(Device device) {
    return !allocations.containsKey(device.id()) && hasCounters(device);
  }

  boolean allows(Reach.Option option) {
    Device device = option.device();
    Map<String, BigDecimal> asked = option.consumed();
    if (asked == null || !allocations.containsKey(device.id())) {
      return isFree(device);
    }
    Map<String, BigDecimal> used = consumed.getOrDefault(device.id(), Map.of());
    return !whole.contains(device.id())
        && asked.entrySet().stream()
            .allMatch(
                each ->
                    each.getValue()
                            .add(used.getOrDefault(each.getKey(), BigDecimal.ZERO))
                            .compareTo(requireNonNull(device.capacity().get(each.getKey())).value())
                        <= 0);
  }

  /**
   * Takes a device (1), or gives it back (-1). Its counters are consumed once, however many share
   * it.
   */
  void add(Reach.Option option, int sign) {
    Device device = option.device();
    boolean before = allocations.containsKey(device.id());
    allocations.merge(device.id(), sign, (one, other) -> one + other == 0 ? null : one + other);
    if (before != allocations.containsKey(device.id())) {
      device
          .counters()
          .forEach(
              (counter, amount) ->
                  countersLeft.merge(
                      counter, sign > 0 ? amount.negate() : amount, BigDecimal::add));
    }
    Map<String, BigDecimal> part = option.consumed();
    if (part != null) {
      Map<String, BigDecimal> used =
          consumed.computeIfAbsent(device.id(), unused -> new HashMap<>());
      part.forEach(
          (name, amount) -> used.merge(name, sign > 0 ? amount : amount.negate(), BigDecimal::add));
    } else if (sign > 0) {
      whole.add(device.id());
    } else {
      whole.remove(device.id());
    }
  }

  private boolean hasCounters(Device device) {
    return device.counters().entrySet().stream()
        .allMatch(
            each ->
                each.getValue().compareTo(countersLeft.getOrDefault(each.getKey(), BigDecimal.ZERO))
                    <= 0);
  }
}
