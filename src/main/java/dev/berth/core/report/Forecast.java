package dev.berth.core.report;

import java.util.List;
import java.util.stream.Stream;

/**
 * What Berth would do.
 *
 * @param ignored what was given and is none of Berth's business
 * @param warnings requests that have no effect
 * @param evicted the pods that would make way for those that wait with {@code Preempting}
 */
public record Forecast(
    List<Item> placed,
    List<Item> moved,
    List<Item> waiting,
    List<Item> lost,
    List<Item> ignored,
    List<Item> warnings,
    List<Eviction> evicted) {
  /**
   * One object. What does not apply is empty.
   *
   * @param from the node that it is on now
   */
  public record Item(
      String kind,
      String namespace,
      String name,
      String node,
      String from,
      String reason,
      String message,
      String tier) {}

  public Forecast with(List<Item> moreLost, List<Item> moreIgnored) {
    return new Forecast(
        placed,
        moved,
        waiting,
        Stream.concat(lost.stream(), moreLost.stream()).toList(),
        Stream.concat(ignored.stream(), moreIgnored.stream()).toList(),
        warnings,
        evicted);
  }
}
