package dev.berth.core.model.gang;

import dev.berth.core.model.Fact;
import dev.berth.core.model.Key;
import dev.berth.core.model.Ref;
import dev.berth.core.model.pod.Demand;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A Kueue Workload, or a KAI PodGroup as one that has a single set and no assignment.
 *
 * @param podsKey the name by which its pods refer to it
 * @param sets its admitted sets; none unless it is admitted and neither evicted nor finished
 * @param unhealthyNodes the names of the nodes that Kueue is about to replace
 */
public record WorkloadFact(
    Ref ref, Instant created, Key podsKey, List<PodSet> sets, Set<String> unhealthyNodes)
    implements Fact.OfObject {

  /**
   * One group of like pods.
   *
   * @param needed how many of its count have yet to finish
   * @param demand null if only its pods say
   * @param group the name that it shares with the set of its leader or its workers
   * @param problem why its assignment cannot be read
   */
  public record PodSet(
      String name,
      int count,
      int needed,
      @Nullable Demand demand,
      @Nullable Assignment assignment,
      @Nullable Indexing indexing,
      @Nullable String group,
      @Nullable String problem) {}

  /**
   * Of two sets in one group, the larger is numbered after the smaller; on a tie, the second is.
   */
  public int groupOffset(PodSet set) {
    List<PodSet> pair =
        sets.stream()
            .filter(other -> set.group() != null && set.group().equals(other.group()))
            .toList();
    if (pair.size() != 2) {
      return 0;
    }
    int larger = pair.get(0).count() > pair.get(1).count() ? 0 : 1;
    return pair.get(larger).name().equals(set.name()) ? pair.get(1 - larger).count() : 0;
  }
}
