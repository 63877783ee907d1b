package dev.berth.core.ledger;

import dev.berth.core.facts.Share;
import java.util.List;

/** A holder's part in GPU groups. */
public sealed interface DeviceUse {
  List<String> groups();

  /**
   * Uses a share of each group.
   *
   * @param assumed whether it is still held back, and so needs no reservation yet
   */
  record Uses(List<String> groups, Share share, boolean assumed, boolean terminating)
      implements DeviceUse {}

  /**
   * Keeps the group's GPU from other pods.
   *
   * @param live false while it is being deleted, or if it does not have that GPU
   */
  record Reserves(List<String> groups, boolean live) implements DeviceUse {}

  /** Stands for a reservation pod that may exist and not be known yet. */
  record Opens(List<String> groups) implements DeviceUse {}
}
