package dev.berth.core.pods;

import dev.berth.core.ledger.Usage;
import dev.berth.core.model.pod.Membership;
import dev.berth.core.model.pod.PodFact;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The GPU pods of one Deployment or StatefulSet that are placed by themselves. */
final class Replicas {
  /** What a pod that has ended leaves to the next. */
  record Kept(Usage usage, Instant until) {}

  final Owners.Name name;

  /** Those that count against their budget, also while they are ending. */
  final Map<PodState, Usage> charged = new LinkedHashMap<>();

  final Set<PodState> waiting = new LinkedHashSet<>();

  /** Oldest first. */
  final List<Kept> kept = new ArrayList<>();

  /** Whether its waiting pods were last queued with a right that other pods do not have. */
  boolean privileged;

  Replicas(Owners.Name name) {
    this.name = name;
  }

  static Owners.@Nullable Name ownerOf(PodFact pod) {
    Owners.Name name = Owners.Name.keeping(pod);
    return name != null
            && pod.scheduling().isNative()
            && pod.workload() == null
            && pod.membership().equals(Membership.NONE)
        ? name
        : null;
  }

  boolean isEmpty() {
    return charged.isEmpty() && waiting.isEmpty() && kept.isEmpty();
  }
}
