package dev.berth.core.dra;

import static java.util.Objects.requireNonNull;

import dev.berth.core.model.Change;
import dev.berth.core.model.Index;
import dev.berth.core.model.device.Device;
import dev.berth.core.model.device.SliceFact;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The ResourceSlices. A pool counts at its highest generation, once all its slices are there. */
final class Slices {
  /**
   * The slices of one node that count.
   *
   * @param complete whether none of its pools is being published
   */
  record OfNode(List<SliceFact> slices, boolean complete) {}

  private final Map<String, SliceFact> byUid = new LinkedHashMap<>();
  private final Index<String, String> byNode = new Index<>();
  private final Index<String, String> byPool = new Index<>();

  /** Returns what it was before. */
  @Nullable SliceFact apply(Change change, SliceFact slice) {
    SliceFact before = change.gone() ? byUid.remove(slice.uid()) : byUid.put(slice.uid(), slice);
    if (before != null) {
      byNode.set(before.node(), slice.uid(), false);
      byPool.set(poolOf(before), slice.uid(), false);
    }
    byNode.set(slice.node(), slice.uid(), !change.gone());
    byPool.set(poolOf(slice), slice.uid(), !change.gone());
    return before;
  }

  Collection<SliceFact> all() {
    return byUid.values();
  }

  @Nullable String nodeOf(Device.Id device) {
    List<String> uids = byPool.get(device.driver() + "/" + device.pool());
    return uids.isEmpty() ? null : requireNonNull(byUid.get(uids.get(0))).node();
  }

  OfNode on(String node) {
    Map<String, List<SliceFact>> pools =
        byNode.get(node).stream()
            .map(uid -> requireNonNull(byUid.get(uid)))
            .collect(Collectors.groupingBy(Slices::poolOf, TreeMap::new, Collectors.toList()));
    List<SliceFact> counted = new ArrayList<>();
    boolean complete = true;
    for (List<SliceFact> pool : pools.values()) {
      long generation = pool.stream().mapToLong(SliceFact::generation).max().orElseThrow();
      List<SliceFact> current =
          pool.stream().filter(slice -> slice.generation() == generation).toList();
      boolean whole = current.size() == current.get(0).slices();
      complete &= whole;
      counted.addAll(whole ? current : List.of());
    }
    return new OfNode(counted, complete);
  }

  private static String poolOf(SliceFact slice) {
    return slice.driver() + "/" + slice.pool();
  }
}
