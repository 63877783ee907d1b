package dev.berth.core.model.cluster;

import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What a node says about sharing its GPUs.
 *
 * @param mib the memory of each GPU, or a nominal size where the node does not say
 * @param memoryKnown whether the node says
 * @param obstacle why its GPUs cannot be shared; null if they can
 */
public record GpuLabels(long mib, boolean memoryKnown, @Nullable Obstacle obstacle) {
  public static final String MEMORY_LABEL = "nvidia.com/gpu.memory";

  /** Node label: false keeps sharers away, and true says that its runtime can serve them. */
  public static final String SHARING_LABEL = "berth.dev/sharing";

  private static final long STEP = 100;
  private static final long MIB = 1 << 20;
  private static final Pattern DIGITS = Pattern.compile("\\d{1,18}");
  private static final String GKE = "cloud.google.com/gke-";

  public static final GpuLabels UNKNOWN = new GpuLabels(STEP, false, null);

  /** Why a node takes no sharer. */
  public enum Obstacle {
    OPTED_OUT("the label " + SHARING_LABEL + "=false"),
    MIG("MIG devices, which cannot be shared"),
    REPLICAS("time-sliced or MPS GPUs, which cannot be shared again"),
    PARTS("a class whose units are parts of a GPU, which cannot be shared"),
    NO_DRA_CLASS(
        "DRA devices that are not in exactly one GPUClass of whole GPUs, which a share needs"),
    GKE_PLUGIN("GKE's device plugin, which cannot give a GPU to a sharer"),
    BOTTLEROCKET("Bottlerocket's runtime, which by default gives no GPU to a sharer");

    private final String phrase;

    Obstacle(String phrase) {
      this.phrase = phrase;
    }

    /** Completes "the node has". */
    public String phrase() {
      return phrase;
    }
  }

  public static GpuLabels of(NodeFact node) {
    long value = number(node.labels(), MEMORY_LABEL);
    // Some versions of GPU Feature Discovery publish bytes.
    long mib = (value >= MIB ? value / MIB : value) / STEP * STEP;
    return new GpuLabels(Math.max(mib, STEP), mib > 0, obstacle(node));
  }

  /** The same for GPUs whose memory a DRA driver gives. */
  public GpuLabels withMemory(long otherMib) {
    return new GpuLabels(otherMib, true, obstacle);
  }

  private static @Nullable Obstacle obstacle(NodeFact node) {
    Map<String, String> labels = node.labels();
    String declared = labels.getOrDefault(SHARING_LABEL, "");
    if (declared.equals("false")) {
      return Obstacle.OPTED_OUT;
    }
    if (offersMigAsGpus(labels)) {
      return Obstacle.MIG;
    }
    if (number(labels, "nvidia.com/gpu.replicas") > 1
        || number(labels, GKE + "max-shared-clients-per-gpu") > 1) {
      return Obstacle.REPLICAS;
    }
    if (declared.equals("true")) {
      return null;
    }
    if (labels.containsKey(GKE + "accelerator")
        && !"true".equals(labels.get("gke-no-default-nvidia-gpu-device-plugin"))) {
      return Obstacle.GKE_PLUGIN;
    }
    return node.osImage().startsWith("Bottlerocket") ? Obstacle.BOTTLEROCKET : null;
  }

  /**
   * The GPU Operator sets a strategy with MIG off too. The product's name says whether it is on.
   */
  private static boolean offersMigAsGpus(Map<String, String> labels) {
    String strategy = labels.getOrDefault("nvidia.com/mig.strategy", "");
    String product = labels.get("nvidia.com/gpu.product");
    return labels.containsKey(GKE + "gpu-partition-size")
        || ((strategy.equals("single") || strategy.equals("mixed"))
            && (product == null || product.contains("-MIG-")));
  }

  /** The value of a label that is a count; zero for any other. */
  public static long number(Map<String, String> labels, String key) {
    String label = labels.getOrDefault(key, "");
    return DIGITS.matcher(label).matches() ? Long.parseLong(label) : 0;
  }
}
