package dev.berth.core.score;

import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.SharedGpu;
import dev.berth.core.model.Resources;
import dev.berth.core.model.Share;
import java.util.Arrays;

/** What is free on one node, with each GPU in thousandths. */
final class FreeGpus {
  static final int WHOLE = 1000;

  final long cpu;
  final long memory;

  /** How many GPUs nobody uses. */
  final int whole;

  /** What is left of each shared GPU that can be joined, least first. */
  final int[] parts;

  private FreeGpus(long cpu, long memory, int whole, int[] parts) {
    this.cpu = cpu;
    this.memory = memory;
    this.whole = whole;
    this.parts = parts;
    Arrays.sort(parts);
  }

  static FreeGpus of(NodeState node) {
    long mib = node.gpuMib();
    return new FreeGpus(
        node.free(Resources.CPU),
        node.free(Resources.MEMORY),
        (int) Math.max(0, Math.min(node.free(Resources.GPU), Short.MAX_VALUE)),
        node.devices().sharedGpus().stream()
            .filter(SharedGpu::joinable)
            .mapToInt(group -> group.milliLeft(mib))
            .toArray());
  }

  /** What a share takes of each of its GPUs. */
  static int milli(Share share, long gpuMib) {
    return (int) (share.charge(gpuMib) / share.devices());
  }

  /**
   * What is left after a pod.
   *
   * @param joined what is free now on each shared GPU that it joins
   * @param opened how many unused GPUs it takes
   */
  FreeGpus after(Resources requests, int milli, int[] joined, int opened) {
    int[] next = Arrays.copyOf(parts, parts.length + (milli < WHOLE ? opened : 0));
    Arrays.fill(next, parts.length, next.length, WHOLE - milli);
    // The fullest are joined first, so a GPU that has been reduced is never found again.
    for (int room : joined) {
      int card = 0;
      while (next[card] != room) {
        card++;
      }
      next[card] = Math.max(0, room - milli);
    }
    return new FreeGpus(
        cpu - requests.get(Resources.CPU),
        memory - requests.get(Resources.MEMORY),
        whole - opened,
        next);
  }

  long idle() {
    long idle = (long) whole * WHOLE;
    for (int part : parts) {
      idle += part;
    }
    return idle;
  }
}
