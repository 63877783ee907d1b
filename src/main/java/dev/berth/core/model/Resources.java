package dev.berth.core.model;

import java.util.HashMap;
import java.util.Map;
import java.util.function.BiFunction;

/** Amounts by resource name, in the scheduler's units: thousandths of a CPU, else whole units. */
public record Resources(Map<String, Long> amounts) {
  public static final String CPU = "cpu";
  public static final String MEMORY = "memory";
  public static final String PODS = "pods";

  /** The one resource that can be shared. */
  public static final String GPU = "nvidia.com/gpu";

  public static final Resources NONE = new Resources(Map.of());

  public Resources {
    amounts = Map.copyOf(inRange(amounts));
  }

  private static Map<String, Long> inRange(Map<String, Long> amounts) {
    for (long each : amounts.values()) {
      if (each <= 0 || each > Quantities.MAX) {
        Map<String, Long> positive = new HashMap<>(amounts);
        positive.values().removeIf(amount -> amount <= 0);
        positive.replaceAll((name, amount) -> Math.min(amount, Quantities.MAX));
        return positive;
      }
    }
    return amounts;
  }

  public static Resources of(String name, long amount) {
    return new Resources(Map.of(name, amount));
  }

  public long get(String name) {
    return amounts.getOrDefault(name, 0L);
  }

  public Resources with(String name, long amount) {
    Map<String, Long> changed = new HashMap<>(amounts);
    changed.put(name, amount);
    return new Resources(changed);
  }

  public Resources plus(Resources other) {
    return combine(other, Long::sum);
  }

  /** What this has beyond the other. */
  public Resources minus(Resources other) {
    if (other.amounts.isEmpty()) {
      return this;
    }
    Map<String, Long> rest = new HashMap<>();
    amounts.forEach(
        (name, amount) -> {
          if (amount > other.get(name)) {
            rest.put(name, amount - other.get(name));
          }
        });
    return new Resources(rest);
  }

  /** Whether any amount is of an extended resource, as GPUs are. */
  public boolean hasDevices() {
    for (String name : amounts.keySet()) {
      if (name.indexOf('/') >= 0) {
        return true;
      }
    }
    return false;
  }

  /** The extended resources alone. */
  public Resources devices() {
    Map<String, Long> devices = new HashMap<>(amounts);
    devices.keySet().removeIf(name -> !name.contains("/"));
    return devices.isEmpty() ? NONE : new Resources(devices);
  }

  public Resources times(int factor) {
    Map<String, Long> all = new HashMap<>(amounts);
    all.replaceAll(
        (name, amount) -> Math.min(amount, Quantities.MAX / Math.max(1, factor)) * factor);
    return new Resources(all);
  }

  public Resources max(Resources other) {
    return combine(other, Math::max);
  }

  private Resources combine(Resources other, BiFunction<Long, Long, Long> operation) {
    if (other.amounts.isEmpty() || amounts.isEmpty()) {
      return amounts.isEmpty() ? other : this;
    }
    Map<String, Long> combined = new HashMap<>(amounts);
    other.amounts.forEach((name, amount) -> combined.merge(name, amount, operation));
    return new Resources(combined);
  }
}
