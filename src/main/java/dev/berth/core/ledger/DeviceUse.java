package dev.berth.core.ledger;

import dev.berth.core.model.Share;
import java.util.List;

/** A ledger entry's part in shared GPUs. */
public sealed interface DeviceUse {
  List<String> groups();

  /**
   * Uses a share of each shared GPU.
   *
   * @param assumed whether it is still held back, and so needs no reservation yet
   */
  record Uses(List<String> groups, Share share, boolean assumed, boolean terminating)
      implements DeviceUse {}

  /**
   * Keeps the shared GPU from other pods.
   *
   * @param live false while it is being deleted, or if it does not have that GPU
   */
  record Reserves(List<String> groups, boolean live) implements DeviceUse {}

  /** Counts the GPU as taken while its reservation pod may exist but is not in the watch yet. */
  record Opens(List<String> groups) implements DeviceUse {}
}
