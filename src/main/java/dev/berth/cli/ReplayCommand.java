package dev.berth.cli;

import static java.util.Objects.requireNonNull;

import dev.berth.core.planning.SchedulerConfig;
import dev.berth.core.score.Policy;
import dev.berth.kube.manifests.InputException;
import dev.berth.plan.Arrivals;
import dev.berth.plan.Replay;
import dev.berth.plan.ReplayPlot;
import dev.berth.plan.ReplayReport;
import dev.berth.plan.TenantReplay;
import dev.berth.plan.TenantReport;
import dev.berth.plan.TenantTrace;
import dev.berth.plan.Trace;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "replay",
    mixinStandardHelpOptions = true,
    description =
        "Runs a recorded trace through the ledger and a packing policy, or compares set-ups of budgets on it.")
final class ReplayCommand implements Callable<Integer> {
  private static final int MAX_TENANTS = 1000;
  private static final long PROGRESS_NANOS = TimeUnit.SECONDS.toNanos(2);

  @Option(
      names = "--nodes",
      required = true,
      paramLabel = "CSV",
      description = "Columns: sn, cpu_milli, memory_mib, gpu, model.")
  Path nodes = Path.of("");

  @Option(
      names = "--pods",
      required = true,
      paramLabel = "CSV",
      description =
          "Columns: name, cpu_milli, memory_mib, num_gpu, gpu_milli; gpu_spec is optional.")
  Path pods = Path.of("");

  @Option(
      names = "--policy",
      split = ",",
      paramLabel = "P",
      description = "tight (the default), best-fit, spread or fgd. Several are compared.")
  List<String> policies = new ArrayList<>();

  @Option(
      names = "--seed",
      paramLabel = "N",
      description = "For the order of pods and nodes. Default: 42.")
  long seed = 42;

  @Option(
      names = "--inflate",
      paramLabel = "RATIO",
      description =
          "Shuffle the pods, and repeat them until they ask for this many times the GPUs that there are. The benchmark uses 1.3. Default: the list as it is.")
  @Nullable Double inflate;

  @Option(
      names = "--timed",
      description = "Follow creation_time and deletion_time, and report waits.")
  boolean timed;

  @Option(
      names = "--tenants",
      paramLabel = "N",
      description =
          "Deal the GPU pods out to this many tenants, follow their times, and compare equal limits, no budgets and equal guarantees.")
  @Nullable Integer tenants;

  @Option(
      names = "--from-day",
      paramLabel = "DAY",
      description =
          "With --tenants: leave out the pods that were created before this day of the trace.")
  int fromDay;

  @Option(
      names = "--fold-days",
      paramLabel = "DAYS",
      description = "With --tenants: lay periods of this many days over each other.")
  int foldDays;

  @Option(
      names = "--plot",
      paramLabel = "SVG",
      description =
          "Draw allocation against demand, for every policy unless some are named. With --tenants, draw the delays.")
  @Nullable Path plot;

  @Option(
      names = "--log",
      paramLabel = "CSV",
      description = "Write where each pod went, under the first policy.")
  @Nullable Path log;

  @Mixin OutputOptions output = new OutputOptions();

  private long lastRemark = System.nanoTime();

  @Override
  public Integer call() {
    List<String> named = policies.isEmpty() ? List.of("tight") : policies;
    for (String policy : named) {
      if (!Policy.byName().containsKey(policy)) {
        throw new InputException(
            "--policy %s: must be one of %s"
                .formatted(policy, String.join(", ", new TreeSet<>(Policy.byName().keySet()))));
      }
    }
    if (inflate != null && !(inflate > 0 && inflate <= 100)) {
      throw new InputException("--inflate must be above 0 and at most 100");
    }
    if (tenants != null) {
      return compareBudgets(tenants, named);
    }
    if (fromDay != 0 || foldDays != 0) {
      throw new InputException("--from-day and --fold-days need --tenants");
    }
    Trace trace = Trace.read(nodes, pods, timed);
    List<Trace.Pod> arrivals =
        inflate == null
            ? trace.pods()
            : Arrivals.inflated(
                trace.pods(),
                (long) (inflate * (double) trace.capacityMilli()),
                Arrivals.random(seed));
    SchedulerConfig rules = Replay.RULES;
    List<Replay.Result> results =
        (plot != null && policies.isEmpty() ? List.of("tight", "fgd", "best-fit", "spread") : named)
            .stream()
                .map(
                    policy ->
                        Replay.run(
                            trace,
                            arrivals,
                            rules,
                            policy,
                            seed,
                            timed,
                            done -> progress(policy, done, arrivals.size())))
                .toList();
    write(results);
    List<JsonObject> figures =
        results.stream().map(result -> ReplayReport.json(result, seed, timed)).toList();
    JsonObject first = figures.get(0).copy();
    output.print(
        () -> ReplayReport.table(figures),
        () -> (figures.size() > 1 ? first.put("policies", figures) : first));
    return 0;
  }

  private int compareBudgets(int count, List<String> named) {
    if (count < 1 || count > MAX_TENANTS || fromDay < 0 || foldDays < 0) {
      throw new InputException(
          "--tenants must be from 1 to "
              + MAX_TENANTS
              + ", and --from-day and --fold-days 0 or more");
    }
    if (named.size() > 1 || inflate != null || log != null) {
      throw new InputException("--tenants takes one --policy, and neither --inflate nor --log");
    }
    TenantTrace trace = TenantTrace.of(Trace.read(nodes, pods, true), count, fromDay, foldDays);
    List<TenantReplay.Result> results =
        Stream.of(TenantReplay.SetUp.values())
            .map(
                setUp ->
                    TenantReplay.run(
                        trace,
                        setUp,
                        requireNonNull(Policy.byName().get(named.get(0))).get(),
                        done -> progress(setUp.label(), done, trace.jobs().size())))
            .toList();
    writePlot(() -> TenantReport.plot(results, count));
    List<JsonObject> figures = results.stream().map(TenantReport::json).toList();
    output.print(() -> TenantReport.table(figures), () -> JsonObject.of("setUps", figures));
    return 0;
  }

  private void writePlot(Supplier<String> svg) {
    try {
      if (plot != null) {
        Files.writeString(plot, svg.get());
      }
    } catch (IOException e) {
      throw new CommandFailure("cannot write " + e.getMessage());
    }
  }

  private void write(List<Replay.Result> results) {
    writePlot(() -> ReplayPlot.of(results));
    try {
      if (log != null) {
        ReplayReport.log(results.get(0), log);
      }

    } catch (IOException e) {
      throw new CommandFailure("cannot write " + e.getMessage());
    }
  }

  private void progress(String policy, int done, int all) {
    if (System.nanoTime() - lastRemark > PROGRESS_NANOS) {
      lastRemark = System.nanoTime();
      output.remark("%s: %d of %d pods".formatted(policy, done, all));
    }
  }
}
