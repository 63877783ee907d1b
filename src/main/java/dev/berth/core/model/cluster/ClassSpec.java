package dev.berth.core.model.cluster;

import dev.berth.core.model.Charge;
import dev.berth.core.model.Selector;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/**
 * What a GPUClass says about its GPUs.
 *
 * @param stays whether its claims stay on a cordoned node
 * @param maxCount the most GPUs that one user may have, if there is a limit
 * @param unitSize how many thousandths of a GPU one unit of its resource is
 * @param memoryMib that of one GPU; zero if the class does not say
 * @param dra null if only a device plugin offers its GPUs
 */
public record ClassSpec(
    String name,
    String resource,
    boolean vgpu,
    Selector selector,
    List<Toleration> tolerations,
    boolean stays,
    OptionalInt maxCount,
    long unitSize,
    long memoryMib,
    boolean terminating,
    @Nullable Dra dra) {

  /**
   * The GPUs of a class that a DRA driver offers.
   *
   * @param selectors the CEL that narrows the DeviceClass, if there is any
   * @param only whether the class has no device plugin
   * @param sized whether the class states its unitSize
   */
  public record Dra(String deviceClass, List<String> selectors, boolean only, boolean sized) {}

  public boolean hasPlugin() {
    return dra == null || !dra.only();
  }

  /** A class with no device plugin counts under the resource name of its driver. */
  public ClassSpec under(String driversResource) {
    return hasPlugin()
        ? this
        : new ClassSpec(
            name,
            driversResource,
            vgpu,
            selector,
            tolerations,
            stays,
            maxCount,
            unitSize,
            memoryMib,
            terminating,
            dra);
  }

  public boolean selects(NodeFact node) {
    return selector.matches(node.labels());
  }

  public boolean tolerates(NodeFact node) {
    return node.taints().stream()
        .allMatch(
            taint ->
                taint.repeatsHealth()
                    || Autoscaler.announcesRemoval(taint)
                    || taint.toleratedBy(tolerations));
  }

  public boolean eligible(NodeFact node) {
    return node.ready() && !node.cordoned() && tolerates(node);
  }

  /** What a claim of this many GPUs costs. */
  public Charge charge(int count) {
    return Charge.ofUnits(resource, List.of(name), count, unitSize);
  }

  /** What is wrong with one VM or pod having this many GPUs of the class, if anything. */
  public Optional<String> overMaxCount(long count) {
    return maxCount.isPresent() && count > maxCount.getAsInt()
        ? Optional.of(
            "%d GPUs of class %s are more than its maxCount of %d"
                .formatted(count, name, maxCount.getAsInt()))
        : Optional.empty();
  }
}
