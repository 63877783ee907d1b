package dev.berth.core.sharing;

import java.util.Map;
import java.util.regex.Pattern;

/**
 * What a node's labels say about sharing its GPUs.
 *
 * @param mib the memory of each GPU, or a nominal size where the node does not say
 * @param memoryKnown whether the node says
 * @param mig whether its GPUs are split by MIG, and so cannot be shared
 */
public record SharedGpus(long mib, boolean memoryKnown, boolean mig) {
  public static final String MEMORY_LABEL = "nvidia.com/gpu.memory";

  private static final long STEP = 100;
  private static final long MIB = 1 << 20;
  private static final Pattern DIGITS = Pattern.compile("\\d{1,18}");

  public static SharedGpus of(Map<String, String> labels) {
    String label = labels.getOrDefault(MEMORY_LABEL, "");
    long value = DIGITS.matcher(label).matches() ? Long.parseLong(label) : 0;
    // Some versions of GPU Feature Discovery publish bytes.
    long mib = (value >= MIB ? value / MIB : value) / STEP * STEP;
    String strategy = labels.getOrDefault("nvidia.com/mig.strategy", "");
    return new SharedGpus(
        Math.max(mib, STEP), mib > 0, strategy.equals("single") || strategy.equals("mixed"));
  }
}
