package dev.berth.core.model.cluster;

import java.time.Instant;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What matters about a node where an autoscaler adds and removes nodes.
 *
 * @param keptFrom the autoscalers whose annotation against removal it has, whoever set that
 * @param keptWith the annotation that Berth has set; empty if it has set none
 */
public record NodeScaling(
    Instant created, boolean beingRemoved, Set<Autoscaler> keptFrom, String keptWith) {
  public static final NodeScaling NONE = new NodeScaling(Instant.EPOCH, false, Set.of(), "");

  /**
   * Whether the annotations keep the node from this autoscaler; with null, whether Berth has left
   * none.
   */
  public boolean isKeptFrom(@Nullable Autoscaler autoscaler) {
    return autoscaler == null
        ? keptWith.isEmpty()
        : keptFrom.contains(autoscaler)
            && (keptWith.isEmpty() || keptWith.equals(autoscaler.keepAnnotation()));
  }
}
