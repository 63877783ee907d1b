package dev.berth.core.topology;

import dev.berth.core.model.gang.Indexing;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads each pod's rank from its labels. One bad label leaves the whole set unranked. */
public final class Ranks {
  private static final String JOB_INDEX = "batch.kubernetes.io/job-completion-index";
  private static final String JOBSET_JOBS = "jobset.sigs.k8s.io/replicatedjob-replicas";
  private static final String JOBSET_JOB = "jobset.sigs.k8s.io/job-index";
  private static final String KUBEFLOW_INDEX = "training.kubeflow.org/replica-index";

  /** What the labels say. */
  sealed interface Reading {
    /** One rank per member, in their order. */
    record Ranked(List<Long> ranks) implements Reading {}

    record Unranked(String cause) implements Reading {}
  }

  private Ranks() {}

  /** The labels to go by where nothing names them, judging by one pod. */
  static @Nullable Indexing detect(Map<String, String> labels) {
    OptionalInt jobs = integer(labels.get(JOBSET_JOBS));
    if (jobs.isPresent()) {
      return new Indexing(JOB_INDEX, JOBSET_JOB, jobs.getAsInt());
    }
    return Stream.of(JOB_INDEX, KUBEFLOW_INDEX)
        .filter(labels::containsKey)
        .map(label -> new Indexing(label, null, 0))
        .findFirst()
        .orElse(null);
  }

  /**
   * Reads the ranks. Indexes are 32 bits and sums are 64, so nothing overflows.
   *
   * @param count the size of the set
   * @param domains how many pods its domains hold, which can be fewer
   */
  static Reading read(
      Indexing indexing, int count, long domains, long offset, List<Member> members) {
    String jobLabel = indexing.jobLabel();
    if (jobLabel != null && indexing.jobs() <= 0) {
      return new Reading.Unranked("the number of jobs is missing or zero");
    }
    long jobSize = jobLabel == null ? Long.MAX_VALUE : count / indexing.jobs();
    Map<Long, Member> byRank = new LinkedHashMap<>();
    for (Member member : members) {
      long index = integer(member.labels().get(indexing.indexLabel())).orElse(-1);
      if (index < 0 || index >= jobSize) {
        return badLabel(member, indexing.indexLabel());
      }
      long rank = index - offset;
      if (jobLabel != null) {
        long job = integer(member.labels().get(jobLabel)).orElse(-1);
        if (job < 0 || job >= indexing.jobs()) {
          return badLabel(member, jobLabel);
        }
        rank += job * jobSize;
      }
      if (rank < 0 || rank >= Math.min(count, domains)) {
        return new Reading.Unranked(
            "%s has rank %d, and the set has room for %d"
                .formatted(member.pod().phrase(), rank, Math.min(count, domains)));
      }
      Member twin = byRank.put(rank, member);
      if (twin != null) {
        return new Reading.Unranked(
            "%s and %s both have rank %d"
                .formatted(twin.pod().phrase(), member.pod().phrase(), rank));
      }
    }
    return new Reading.Ranked(List.copyOf(byRank.keySet()));
  }

  /** Each member's rank, in their order; none if the labels do not give each its own. */
  public static List<Long> of(Indexing indexing, int count, long offset, List<Member> members) {
    return read(indexing, count, count, offset, members) instanceof Reading.Ranked ranked
        ? ranked.ranks()
        : List.of();
  }

  /** A 32-bit integer, or nothing if the text is not one. */
  public static OptionalInt integer(@Nullable String text) {
    try {
      return text == null ? OptionalInt.empty() : OptionalInt.of(Integer.parseInt(text));
    } catch (NumberFormatException notAnInteger) {
      return OptionalInt.empty();
    }
  }

  private static Reading badLabel(Member member, String label) {
    String value = member.labels().get(label);
    return new Reading.Unranked(
        value == null
            ? "%s has no label %s".formatted(member.pod().phrase(), label)
            : "%s has the label %s=%s, which is no index in range"
                .formatted(member.pod().phrase(), label, value));
  }
}
