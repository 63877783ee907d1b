package dev.berth.core.report;

import dev.berth.core.model.Key;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * What Berth would do.
 *
 * @param ignored what was given and is none of Berth's business, or would not change
 * @param warnings requests that have no effect, and what the plan had to assume
 * @param evicted the pods that would make way for those that wait with {@code Preempting}
 * @param refused what the API server or the webhook would not take
 * @param deleted the pods that an update would end
 * @param stays what would stay on a cordoned node
 * @param unknown what the user may not read enough of the cluster to tell
 */
public record Forecast(
    List<Item> placed,
    List<Item> moved,
    List<Item> waiting,
    List<Item> lost,
    List<Item> ignored,
    List<Item> warnings,
    List<Eviction> evicted,
    List<Item> refused,
    List<Item> deleted,
    List<Item> stays,
    List<Item> unknown) {
  /**
   * One object. What does not apply is empty.
   *
   * @param from the node that it is on now
   * @param waitsNow whether it waits in the cluster already
   */
  public record Item(
      String kind,
      String namespace,
      String name,
      String node,
      String from,
      String reason,
      String message,
      String tier,
      boolean waitsNow) {
    public static Item of(String kind, Key key, String node, String reason, String message) {
      return new Item(kind, key.namespace(), key.name(), node, "", reason, message, "", false);
    }
  }

  /** With lists that can be added to. */
  public static Forecast empty() {
    return new Forecast(
        new ArrayList<>(),
        new ArrayList<>(),
        new ArrayList<>(),
        new ArrayList<>(),
        new ArrayList<>(),
        new ArrayList<>(),
        new ArrayList<>(),
        new ArrayList<>(),
        new ArrayList<>(),
        new ArrayList<>(),
        new ArrayList<>());
  }

  public Forecast and(Forecast more) {
    return new Forecast(
        both(placed, more.placed),
        both(moved, more.moved),
        both(waiting, more.waiting),
        both(lost, more.lost),
        both(ignored, more.ignored),
        both(warnings, more.warnings),
        both(evicted, more.evicted),
        both(refused, more.refused),
        both(deleted, more.deleted),
        both(stays, more.stays),
        both(unknown, more.unknown));
  }

  /** Whether anything would be refused, or would wait that does not now. */
  public boolean addsWaiting() {
    return !refused.isEmpty() || waiting.stream().anyMatch(item -> !item.waitsNow());
  }

  private static <T> List<T> both(List<T> one, List<T> other) {
    return Stream.concat(one.stream(), other.stream()).toList();
  }
}
