package dev.berth.importing;

import dev.berth.core.model.Charge;
import dev.berth.kube.manifests.Document;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A queue or a cohort of another system, in Berth's terms. Amounts are in thousandths of a GPU.
 *
 * @param id tells it from all others, of any kind
 * @param parent the id of the one above it; else empty
 * @param guarantee by pool; null if it shares with no other
 * @param namespaces those that use it
 */
record Queue(
    Document source,
    String id,
    String parent,
    Map<String, Long> limits,
    @Nullable Map<String, Long> guarantee,
    int weight,
    Set<String> namespaces) {
  static final int MAX_WEIGHT = 1000;

  /** Notes it if the weight has to be rounded. */
  static int weight(Sources sources, Document source, @Nullable Object given) {
    long milli = Sources.milli(source, given).orElse(Charge.WHOLE);
    int weight = (int) Math.max(1, Math.min(MAX_WEIGHT, Math.round((double) milli / Charge.WHOLE)));
    if (weight * Charge.WHOLE != milli) {
      sources.note(
          source,
          "its weight of %s has become %d, since weights are whole numbers from 1 to %d"
              .formatted(given, weight, MAX_WEIGHT));
    }
    return weight;
  }
}
