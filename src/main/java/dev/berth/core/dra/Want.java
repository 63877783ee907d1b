package dev.berth.core.dra;

import dev.berth.core.model.device.Device;
import dev.berth.core.model.device.DeviceAsk;
import dev.berth.core.model.device.DeviceAsk.Constraint;
import dev.berth.core.model.device.DeviceAsk.Request;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * One request on one node.
 *
 * @param claim tells the claims of one pod apart
 * @param reaches one for each of its choices
 * @param constraints all those of its claim
 */
record Want(int claim, Request request, List<Reach> reaches, List<Constraint> constraints) {
  /** The devices that it could take away from others. */
  Map<Device.Id, Device> devices() {
    Map<Device.Id, Device> devices = new HashMap<>();
    reaches.stream()
        .filter(reach -> !reach.choice().adminAccess())
        .flatMap(reach -> reach.options().stream())
        .forEach(option -> devices.put(option.device().id(), option.device()));
    return devices;
  }

  /** Whether two requests could compete for a device or a counter. */
  boolean touches(Want other) {
    return !Collections.disjoint(devices().keySet(), other.devices().keySet())
        || !Collections.disjoint(counterSets().toList(), other.counterSets().toList());
  }

  /**
   * Whether any free devices in its reach will do, and taking them leaves all others as they are.
   */
  boolean isPlain() {
    Reach only = reaches.get(0);
    List<Device.CounterSet> sets = counterSets().toList();
    return reaches.size() == 1
        && only.choice().count() != DeviceAsk.Choice.ALL
        && constraints.stream().noneMatch(constraint -> constraint.binds(request, only.choice()))
        && only.options().stream().allMatch(Reach.Option::usesUp)
        && Set.copyOf(sets).size() == sets.size();
  }

  /** Each once for each device that draws on it. */
  private Stream<Device.CounterSet> counterSets() {
    return devices().values().stream()
        .flatMap(device -> device.counters().keySet().stream().map(Device.Counter::set).distinct());
  }
}
