package dev.berth.plan;

import static java.util.Objects.requireNonNull;

import dev.berth.core.ledger.Limits;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Quantities;
import dev.berth.core.model.Ref;
import dev.berth.core.model.Resources;
import dev.berth.core.model.Share;
import dev.berth.core.model.cluster.BudgetFact;
import dev.berth.core.model.cluster.BudgetSpec;
import dev.berth.core.model.cluster.FairShare;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.score.Policy;
import dev.berth.plan.TenantTrace.Job;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Set;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;

/**
 * Runs tenants' work through the whole scheduler, under one set-up of budgets. CPU and memory are
 * left out.
 */
public final class TenantReplay implements InstantCluster.Listener {
  private static final Instant START = Instant.parse("2030-01-01T00:00:00Z");

  /** How long a victim takes to end, and how often work is saved, in seconds. */
  private static final long GRACE = 30;

  private static final long CHECKPOINT = 1800;

  /** What each tenant's equal part of the GPUs is to it. */
  public enum SetUp {
    LIMITS("limits"),
    NO_BUDGETS("no budgets"),
    GUARANTEES("guarantees");

    private final String label;

    SetUp(String label) {
      this.label = label;
    }

    public String label() {
      return label;
    }
  }

  /**
   * What became of one job that finished. Times are in seconds.
   *
   * @param delay its finish, less its arrival and its duration
   * @param lost the time that it ran and had to run again
   */
  public record Finished(Job job, long delay, int evictions, long lost) {}

  /**
   * How a replay went.
   *
   * @param rightfulWaits for each start, how long the tenant's use plus the pod had been within its
   *     part without a break, in seconds
   */
  public record Result(SetUp setUp, int pods, List<Finished> finished, List<Long> rightfulWaits) {}

  /** A job, and the pod that it has now. */
  private static final class Run {
    final Job job;
    String pod = "";
    long saved;
    long started;
    long lost;
    int evictions;

    /** Negative while it would take its tenant past its part. */
    long rightfulSince = -1;

    Run(Job job) {
      this.job = job;
    }
  }

  private record Event(long time, long order, Runnable action) {}

  private final TenantTrace trace;
  private final InstantCluster cluster;
  private final PriorityQueue<Event> events =
      new PriorityQueue<>(Comparator.comparingLong(Event::time).thenComparingLong(Event::order));
  private final Map<String, Run> byPod = new HashMap<>();
  private final List<Set<Run>> waiting = new ArrayList<>();
  private final long[] used;
  private final List<Finished> finished = new ArrayList<>();
  private final List<Long> rightfulWaits = new ArrayList<>();
  private long now;
  private long count;

  private TenantReplay(TenantTrace trace, Policy policy) {
    this.trace = trace;
    cluster = new InstantCluster(Replay.RULES, policy, () -> START.plusSeconds(now), this);
    used = new long[trace.tenants()];
    IntStream.range(0, trace.tenants()).forEach(tenant -> waiting.add(new LinkedHashSet<>()));
  }

  /** {@code progress} is told how many jobs have finished. */
  public static Result run(TenantTrace trace, SetUp setUp, Policy policy, IntConsumer progress) {
    TenantReplay replay = new TenantReplay(trace, policy);
    replay.prepare(setUp);
    trace.jobs().forEach(job -> replay.at(job.arrival(), () -> replay.submit(new Run(job))));
    while (!replay.events.isEmpty()) {
      replay.step();
      progress.accept(replay.finished.size());
    }
    return new Result(setUp, trace.jobs().size(), replay.finished, replay.rightfulWaits);
  }

  @Override
  public void started(String uid) {
    Run run = requireNonNull(byPod.get(uid));
    run.started = now;
    waiting.get(run.job.tenant()).remove(run);
    rightfulWaits.add(run.rightfulSince < 0 ? 0 : now - run.rightfulSince);
    use(run, 1);
    at(
        now + run.job.duration() - run.saved,
        () -> {
          if (run.pod.equals(uid)) {
            cluster.delete(uid);
            byPod.remove(uid);
            use(run, -1);
            finished.add(
                new Finished(
                    run.job,
                    now - run.job.arrival() - run.job.duration(),
                    run.evictions,
                    run.lost));
          }
        });
  }

  @Override
  public void evicted(String uid) {
    Run run = requireNonNull(byPod.remove(uid));
    long done = run.saved + now - run.started;
    run.saved = done / CHECKPOINT * CHECKPOINT;
    run.lost += done - run.saved;
    run.evictions++;
    cluster.terminate(uid, START.plusSeconds(now + GRACE));
    at(now + GRACE, () -> cluster.delete(uid));
    use(run, -1);
    submit(run);
  }

  private void prepare(SetUp setUp) {
    trace
        .nodes()
        .forEach(
            node ->
                cluster.add(
                    NodeFact.healthy(
                        node.name(),
                        Map.of(),
                        Resources.of(Resources.GPU, node.gpus())
                            .with(Resources.PODS, Integer.MAX_VALUE))));
    String part = Quantities.ofMilli(trace.partMilli());
    for (int tenant = 0; setUp != SetUp.NO_BUDGETS && tenant < trace.tenants(); tenant++) {
      String name = name(tenant);
      BudgetSpec spec =
          setUp == SetUp.LIMITS
              ? new BudgetSpec(name, null, Map.of(Limits.TOTAL, part), false)
              : new BudgetSpec(
                  name,
                  null,
                  Map.of(),
                  false,
                  "0",
                  new FairShare(Map.of(Resources.GPU, part), "1"),
                  null);
      cluster.add(new BudgetFact(new Ref(ObjectKind.BUDGET, name, new Key("", name)), spec, null));
    }
  }

  /** Goes to the next event, or to the whole second in which the scheduler has something due. */
  private void step() {
    long due =
        cluster
            .nextDeadline()
            .map(time -> Duration.between(START, time.plusMillis(999)).toSeconds())
            .orElse(Long.MAX_VALUE);
    now = Math.max(now, Math.min(due, events.element().time()));
    while (!events.isEmpty() && events.element().time() <= now) {
      events.remove().action().run();
    }
    cluster.settle();
  }

  private void submit(Run run) {
    Job job = run.job;
    boolean shares = job.milli() < Charge.WHOLE;
    run.pod = "pod-" + (1_000_000_000L + count++);
    run.rightfulSince = -1;
    byPod.put(run.pod, run);
    waiting.get(job.tenant()).add(run);
    judge(run);
    cluster.create(
        new Key(name(job.tenant()), run.pod),
        job.priority(),
        Demand.taking(
            Resources.of(Resources.PODS, 1).with(Resources.GPU, shares ? 0 : job.gpus()),
            shares ? Share.ofFraction(BigDecimal.valueOf(job.milli(), 3), job.gpus()) : null,
            List.of()));
  }

  private void use(Run run, int sign) {
    used[run.job.tenant()] += sign * run.job.gpuMilli();
    waiting.get(run.job.tenant()).forEach(this::judge);
  }

  private void judge(Run run) {
    boolean rightful = used[run.job.tenant()] + run.job.gpuMilli() <= trace.partMilli();
    run.rightfulSince = !rightful ? -1 : run.rightfulSince < 0 ? now : run.rightfulSince;
  }

  private void at(long time, Runnable action) {
    events.add(new Event(time, count++, action));
  }

  private static String name(int tenant) {
    return "tenant-" + (tenant + 1);
  }
}
