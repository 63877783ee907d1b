package dev.berth.core.dra;

import static java.util.Objects.requireNonNull;

import dev.berth.core.model.device.Device;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** What is taken of one node's devices, of their capacity and of their counters. */
final class Taken {
  private final Map<Device.Counter, BigDecimal> countersLeft;
  private final Map<Device.Id, Integer> allocations = new HashMap<>();
  private final Set<Device.Id> whole = new HashSet<>();
  private final Map<Device.Id, Map<String, BigDecimal>> consumed = new HashMap<>();

  Taken(Published node) {
    countersLeft = new HashMap<>(node.counters());
  }

  long freeIn(Reach reach) {
    long free = 0;
    for (Reach.Option option : reach.options()) {
      free += isFree(option.device()) ? 1 : 0;
    }
    return free;
  }

  /** In thousandths of a GPU, what some devices still hold together, given their counters. */
  long milliIn(List<Reach.Option> options) {
    List<Reach.Option> fitted = new ArrayList<>();
    for (Reach.Option option :
        options.stream().sorted(Comparator.comparingLong(each -> -each.entry().milli())).toList()) {
      if (isFree(option.device())) {
        add(option, 1);
        fitted.add(option);
      }
    }
    fitted.forEach(option -> add(option, -1));
    return fitted.stream().mapToLong(option -> option.entry().milli()).sum();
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
      consumeCounters(device, sign);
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

  /** Consumes only a device's counters (1), or gives them back (-1). */
  void consumeCounters(Device device, int sign) {
    device
        .counters()
        .forEach(
            (counter, amount) ->
                countersLeft.merge(counter, sign > 0 ? amount.negate() : amount, BigDecimal::add));
  }

  private boolean hasCounters(Device device) {
    return device.counters().isEmpty()
        || device.counters().entrySet().stream()
            .allMatch(
                each ->
                    each.getValue()
                            .compareTo(countersLeft.getOrDefault(each.getKey(), BigDecimal.ZERO))
                        <= 0);
  }
}
