package dev.berth.core.topology;

import java.util.List;
import java.util.OptionalInt;

/**
 * A usable host, as one set of pods sees it.
 *
 * @param path its label value at each level, widest first, ending with its hostname
 * @param room how many of the set's pods it can take
 * @param roomBesideLeader how many it can take together with the leader; empty if it cannot place
 *     that
 */
public record Host(List<String> path, int room, OptionalInt roomBesideLeader) {
  public String name() {
    return path.get(path.size() - 1);
  }

  public Host atMost(int most) {
    return new Host(
        path,
        Math.min(room, most),
        roomBesideLeader.stream().map(beside -> Math.min(beside, most)).findAny());
  }
}
