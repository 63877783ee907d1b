package dev.berth.bench;

import dev.berth.core.planning.SchedulerConfig;
import dev.berth.plan.Arrivals;
import dev.berth.plan.Replay;
import dev.berth.plan.Trace;
import java.nio.file.Path;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Prints the tables of {@code docs/reference/packing.md}: ten-seed means on a trace, and on mixes
 * derived from it.
 */
public final class PackingScores {
  private static final SchedulerConfig RULES = Replay.RULES;

  private PackingScores() {}

  /** Takes the CSV files of nodes and of pods. */
  public static void main(String[] files) {
    Trace trace = Trace.read(Path.of(files[0]), Path.of(files[1]), false);
    System.out.println("| Mix | Policy | At 100% | At 130% | Range |\n|---|---|---|---|---|");
    for (String histogram :
        List.of(
            "trace", "mostly fractions", "many multi-GPU", "tied to a model", "changes halfway")) {
      for (String policy :
          histogram.equals("trace")
              ? List.of("tight", "fgd", "best-fit", "spread")
              : List.of("tight", "fgd")) {
        List<Replay.Result> runs =
            IntStream.rangeClosed(42, 51)
                .parallel()
                .mapToObj(seed -> run(trace, histogram, policy, seed))
                .toList();
        DoubleSummaryStatistics end =
            runs.stream()
                .mapToDouble(run -> run.allocatedAt(130).orElseThrow())
                .summaryStatistics();
        System.out.printf(
            Locale.ROOT,
            "| %s | `%s` | %.2f | %.2f | %.2f-%.2f |%n",
            histogram,
            policy,
            runs.stream()
                .mapToDouble(run -> run.allocatedAt(100).orElseThrow())
                .average()
                .orElseThrow(),
            end.getAverage(),
            end.getMin(),
            end.getMax());
      }
    }
  }

  private static Replay.Result run(Trace trace, String histogram, String policy, int seed) {
    Random random = Arrivals.random(seed);
    long demand = trace.capacityMilli() * 13 / 10;
    if (!histogram.equals("changes halfway")) {
      List<Trace.Pod> pods = derive(trace, histogram);
      return Replay.run(
          new Trace(trace.nodes(), pods),
          Arrivals.inflated(pods, demand, random),
          RULES,
          policy,
          seed,
          false,
          done -> {});
    }
    List<Trace.Pod> pods =
        Stream.of("mostly fractions", "many multi-GPU")
            .flatMap(half -> Arrivals.inflated(derive(trace, half), demand / 2, random).stream())
            .toList();
    return Replay.run(new Trace(trace.nodes(), pods), pods, RULES, policy, seed, false, done -> {});
  }

  private static List<Trace.Pod> derive(Trace trace, String histogram) {
    Random random = new Random(7);
    List<Trace.Pod> fractions =
        trace.pods().stream().filter(pod -> pod.gpus() == 1 && pod.milli() < 1000).toList();
    List<Trace.Pod> large = trace.pods().stream().filter(pod -> pod.gpus() > 1).toList();
    return trace.pods().stream()
        .map(
            pod ->
                switch (histogram) {
                  case "mostly fractions" ->
                      pod.milli() == 1000 && random.nextDouble() < 0.8
                          ? any(fractions, random)
                          : pod;
                  case "many multi-GPU" ->
                      pod.gpus() == 1 && random.nextDouble() < 0.15 ? any(large, random) : pod;
                  case "tied to a model" ->
                      pod.gpus() > 0 && random.nextDouble() < 0.3 ? tied(pod, trace, random) : pod;
                  default -> pod;
                })
        .toList();
  }

  private static Trace.Pod tied(Trace.Pod pod, Trace trace, Random random) {
    Trace.Node node =
        any(
            trace.nodes().stream()
                .filter(each -> each.gpus() >= pod.gpus() && each.cpuMilli() >= pod.cpuMilli())
                .toList(),
            random);
    return new Trace.Pod(
        pod.name(),
        pod.cpuMilli(),
        pod.memoryMib(),
        pod.gpus(),
        pod.milli(),
        List.of(node.model()),
        0,
        0,
        true,
        false);
  }

  private static <T> T any(List<T> items, Random random) {
    return items.get(random.nextInt(items.size()));
  }
}
