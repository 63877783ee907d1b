package dev.berth.core.model.device;

import dev.berth.core.model.cluster.Taint;
import java.math.BigDecimal;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * One device of a ResourceSlice.
 *
 * @param attributes by name with its domain: a Long, a Boolean, a String or a {@link Version}
 * @param capacity by name, as the driver has written it
 * @param shareable whether it allows several allocations
 * @param taints those that keep requests away
 * @param counters what it consumes of its pool's counters
 */
public record Device(
    Id id,
    Map<String, Object> attributes,
    Map<String, Capacity> capacity,
    boolean shareable,
    List<Taint> taints,
    Map<Counter, BigDecimal> counters) {
  public record Id(String driver, String pool, String name) {}

  /** An attribute that is a semantic version. */
  public record Version(String text) {}

  public record CounterSet(String driver, String pool, String name) {}

  public record Counter(CounterSet set, String name) {}

  /** A name with no domain is in the driver's. */
  public static String qualified(String driver, String name) {
    return name.contains("/") ? name : driver + "/" + name;
  }

  public Device tainted(List<Taint> more) {
    return more.isEmpty()
        ? this
        : new Device(
            id,
            attributes,
            capacity,
            shareable,
            Stream.concat(taints.stream(), more.stream()).toList(),
            counters);
  }
}
