package dev.berth.plan;

import static java.util.Objects.requireNonNull;

import dev.berth.core.model.Charge;
import dev.berth.kube.manifests.InputException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * A trace's GPU pods, dealt out to tenants. Pods that ask for the same stay together, as one team's
 * would.
 *
 * @param jobs in the order of their arrival
 */
public record TenantTrace(List<Trace.Node> nodes, int tenants, List<Job> jobs) {
  private static final long DAY = Duration.ofDays(1).toSeconds();
  private static final int PRIORITY = 100;

  /**
   * The work of one pod. Times are in seconds.
   *
   * @param milli how much of each of its GPUs
   */
  public record Job(int tenant, int priority, int gpus, int milli, long arrival, long duration) {
    long gpuMilli() {
      return (long) gpus * milli;
    }
  }

  /**
   * Takes the pods that ran and were created from a day on, each for a day at the most.
   *
   * @param foldDays lays the arrivals of periods of this length over each other, to make them
   *     denser; zero leaves them
   */
  public static TenantTrace of(Trace trace, int tenants, int fromDay, int foldDays) {
    Map<List<Long>, List<Trace.Pod>> groups =
        trace.pods().stream()
            .filter(pod -> pod.gpus() > 0 && pod.scheduled() && pod.created() >= fromDay * DAY)
            .collect(
                Collectors.groupingBy(
                    pod ->
                        List.of(
                            pod.cpuMilli(),
                            pod.memoryMib(),
                            (long) pod.gpus(),
                            (long) pod.milli())));
    if (groups.isEmpty()) {
      throw new InputException(
          "no GPU pod that was scheduled was created from day " + fromDay + " on");
    }
    Map<List<Long>, Long> work = new HashMap<>();
    groups.forEach(
        (key, pods) ->
            work.put(key, pods.stream().mapToLong(pod -> pod.gpuMilli() * duration(pod)).sum()));
    List<List<Long>> order =
        groups.keySet().stream()
            .sorted(
                Comparator.comparingLong((List<Long> key) -> -work.getOrDefault(key, 0L))
                    .thenComparing(key -> key.toArray(Long[]::new), Arrays::compare))
            .toList();
    List<Job> jobs = new ArrayList<>();
    for (int i = 0; i < order.size(); i++) {
      for (Trace.Pod pod : requireNonNull(groups.get(order.get(i)))) {
        long arrival = pod.created() - fromDay * DAY;
        jobs.add(
            new Job(
                i % tenants,
                pod.bestEffort() ? 0 : PRIORITY,
                pod.gpus(),
                pod.milli(),
                foldDays == 0 ? arrival : arrival % (foldDays * DAY),
                duration(pod)));
      }
    }
    jobs.sort(Comparator.comparingLong(Job::arrival));
    return new TenantTrace(
        trace.nodes().stream().filter(node -> node.gpus() > 0).toList(), tenants, jobs);
  }

  /** An equal part of all GPUs, in thousandths. */
  long partMilli() {
    return nodes.stream().mapToLong(Trace.Node::gpus).sum() * Charge.WHOLE / tenants;
  }

  private static long duration(Trace.Pod pod) {
    return Math.min(pod.runsFor(), DAY);
  }
}
