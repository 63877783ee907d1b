package dev.berth.core.dra;

import static java.util.Objects.requireNonNull;

import dev.berth.core.model.Change;
import dev.berth.core.model.Index;
import dev.berth.core.model.device.Device;
import dev.berth.core.model.device.SliceFact;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/**
 * The devices that each node has published. A pool counts at its highest generation, once all its
 * slices are there.
 */
public final class Slices {
  /**
   * The devices of one node, and their counters.
   *
   * @param complete whether none of its pools is being published
   */
  public record OfNode(
      List<Device> devices, Map<Device.Counter, BigDecimal> counters, boolean complete) {}

  private final Map<String, SliceFact> byUid = new HashMap<>();
  private final Index<String, String> byNode = new Index<>();

  public void apply(Change change, SliceFact slice) {
    SliceFact before = change.gone() ? byUid.remove(slice.uid()) : byUid.put(slice.uid(), slice);
    if (before != null) {
      byNode.set(before.node(), slice.uid(), false);
    }
    byNode.set(slice.node(), slice.uid(), !change.gone());
  }

  public OfNode on(String node) {
    Map<String, List<SliceFact>> pools =
        byNode.get(node).stream()
            .map(uid -> requireNonNull(byUid.get(uid)))
            .collect(
                Collectors.groupingBy(
                    slice -> slice.driver() + "/" + slice.pool(),
                    TreeMap::new,
                    Collectors.toList()));
    List<Device> devices = new ArrayList<>();
    Map<Device.Counter, BigDecimal> counters = new HashMap<>();
    boolean complete = true;
    for (List<SliceFact> pool : pools.values()) {
      long generation = pool.stream().mapToLong(SliceFact::generation).max().orElseThrow();
      List<SliceFact> current =
          pool.stream().filter(slice -> slice.generation() == generation).toList();
      boolean whole = current.size() == current.get(0).slices();
      complete &= whole;
      for (SliceFact slice : whole ? current : List.<SliceFact>of()) {
        devices.addAll(slice.devices());
        counters.putAll(slice.counters());
      }
    }
    return new OfNode(devices, counters, complete);
  }
}
