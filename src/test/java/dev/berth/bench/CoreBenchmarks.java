package dev.berth.bench;

import static dev.berth.testing.TestPod.pod;

import dev.berth.core.filter.Cluster;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Change;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Ref;
import dev.berth.core.model.Resources;
import dev.berth.core.model.cluster.BudgetFact;
import dev.berth.core.model.cluster.BudgetSpec;
import dev.berth.core.model.cluster.FairShare;
import dev.berth.core.model.gang.Indexing;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.planning.Candidate;
import dev.berth.core.planning.Plan;
import dev.berth.core.planning.Planners;
import dev.berth.core.topology.PodSet;
import dev.berth.core.topology.TopologyGoal;
import dev.berth.kube.convert.PodFacts;
import dev.berth.kube.json.LeanJson;
import dev.berth.testing.Yaml;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;

/** How the core's costs grow with the cluster. Each operation checks its own result. */
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.MICROSECONDS)
@Warmup(iterations = 8, time = 1)
@Measurement(iterations = 5, time = 1)
@Fork(
    value = 3,
    jvmArgs = {"-XX:+UseSerialGC", "-Xms2g", "-Xmx2g"})
public class CoreBenchmarks {
  /** A cluster that is about two thirds full. */
  @State(Scope.Benchmark)
  public static class Busy {
    @Param({"500", "5000"})
    public int nodes;

    Core core;

    @Setup
    public void fill() {
      core = new Core(nodes);
      IntStream.range(0, 4 * nodes).forEach(i -> place());
    }

    void place() {
      PodFact like = Core.MIX.get(core.random.nextInt(Core.MIX.size()));
      core.arrive(like, like.demand());
      Core.require(core.settle() == 1, "a pod that fits was not placed");
    }
  }

  /** One pod is placed by {@code tight}, and the oldest ends. */
  @Benchmark
  public void decision(Busy cluster) {
    cluster.place();
    cluster.core.endOldest();
  }

  /** Running pods, 30 to a node. */
  @State(Scope.Benchmark)
  public static class Running {
    @Param({"15000", "150000"})
    public int pods;

    Core core;
    String template;
    long events;

    @Setup
    public void fill() {
      core = new Core(pods / 30);
      template =
          Yaml.json(
                  pod("pod-NUMBER")
                      .in("team")
                      .on("nNODE")
                      .limit("cpu", "MILLI")
                      .limit("memory", "1Gi")
                      .labelled("app", "web")
                      .with(
                          "{metadata: {uid: uid-NUMBER, creationTimestamp: '2030-01-01T00:00:00Z'}, status: {phase: Running}}")
                      .build())
              .encode();
      IntStream.range(0, pods).forEach(this::event);
    }

    void event(int number) {
      String json =
          template
              .replace("NUMBER", Integer.toString(number))
              .replace("NODE", Integer.toString(number / 30))
              .replace("MILLI", (1 + events++ % 997) + "m");
      core.scheduler.apply(Change.seen(PodFacts.seen(LeanJson.read(json, Pod.class))));
      Core.require(
          core.settle() == 0 && core.scheduler.ledger().usage("uid-" + number) != null,
          "a running pod is not counted");
    }
  }

  /** A pod at random is resized: from the event's JSON to the ledger. */
  @Benchmark
  public void podEvent(Running cluster) {
    cluster.event(cluster.core.random.nextInt(cluster.pods));
  }

  /** A full cluster of 500 nodes. No two waiters have the same owner, and few the same requests. */
  @State(Scope.Benchmark)
  public static class Full {
    @Param({"1000", "10000"})
    public int waiters;

    Core core;

    @Setup
    public void fill() {
      core = new Core(500);
      IntStream.range(0, 4000).forEach(i -> arrive(1));
      core.settle();
      IntStream.range(0, waiters).forEach(i -> arrive(1 << i % 4));
      Core.require(core.settle() == 0, "a pod was placed on a full cluster");
    }

    void arrive(int gpus) {
      PodFact like = Core.MIX.get(0);
      core.arrive(
          like,
          like.demand()
              .requesting(
                  like.demand()
                      .requests()
                      .with(Resources.GPU, gpus)
                      .with(Resources.CPU, 1 + core.random.nextInt(4000))));
    }

    /** Keeps the queue at its length. */
    @Setup(Level.Invocation)
    public void join() {
      arrive(1);
      core.settle();
    }
  }

  /** A pod ends, and the first waiter that fits gets its GPU. */
  @Benchmark
  public void gpuFreed(Full cluster) {
    cluster.core.endOldest();
    Core.require(cluster.core.settle() == 1, "a freed GPU went to nobody");
  }

  /** 500 nodes, all of whose GPUs ten teams have borrowed from ten others. */
  @State(Scope.Benchmark)
  public static class Lent {
    Core core;

    @Setup(Level.Iteration)
    public void fill() {
      core = new Core(500);
      for (int team = 0; team < 20; team++) {
        String name = "t" + team;
        FairShare share = new FairShare(Map.of(Resources.GPU, team < 10 ? "0" : "400"), "1");
        core.scheduler.apply(
            Change.seen(
                new BudgetFact(
                    new Ref(ObjectKind.BUDGET, name, new Key("", name)),
                    new BudgetSpec(name, null, Map.of(), false, "0", share, null),
                    null)));
      }
      arrive(0);
      Core.require(core.settle() == 4000, "idle GPUs were not lent");
    }

    /** Few have the same requests. */
    void arrive(int firstTeam) {
      PodFact like = Core.MIX.get(0);
      for (int i = 0; i < 4000; i++) {
        core.arrive(
            like,
            like.demand()
                .requesting(
                    like.demand().requests().with(Resources.CPU, 1 + core.random.nextInt(4000))),
            "t" + (firstTeam + i % 10));
      }
    }
  }

  /** 4,000 Guaranteed waiters come at once, and each gets a plan with a victim. */
  @Benchmark
  @BenchmarkMode(Mode.SingleShotTime)
  @OutputTimeUnit(TimeUnit.SECONDS)
  @Warmup(iterations = 0)
  @Measurement(iterations = 3)
  public void reclaimAll(Lent cluster) {
    cluster.arrive(10);
    cluster.core.settle();
    Core.require(
        cluster.core.scheduler.preemptions().stream()
                .filter(record -> record.victims().size() == 1)
                .count()
            == 4000,
        "a waiter has no plan");
  }

  /** 5,000 nodes, a third of them partly used. */
  @State(Scope.Benchmark)
  public static class Fleet {
    Cluster cluster;
    Candidate gang;

    @Setup
    public void fill() {
      Planners planners = new Core(5000).scheduler.planners();
      cluster = planners.cluster();
      IntStream.range(0, 5000)
          .filter(i -> i % 3 == 0)
          .mapToObj(
              i ->
                  Usage.onNode(
                      "pod" + i, Holder.NOBODY, "n" + i, Resources.of(Resources.GPU, 1 + i % 8)))
          .forEach(cluster.ledger()::put);
      PodFact sample = Core.gated(pod("p").gpus(8));
      TopologyGoal goal = new TopologyGoal(TopologyGoal.Mode.PREFERRED, 1, 1024, null, false);
      gang =
          planners.forGang(
              sample.holder(),
              List.of(
                  new PodSet(
                      "main",
                      1024,
                      new Indexing("rank", null, 0),
                      0,
                      sample,
                      goal,
                      null,
                      1024,
                      IntStream.range(0, 1024).boxed().toList(),
                      Map.of(),
                      List.of())));
    }
  }

  /** Hosts for 1,024 pods of 8 GPUs, which prefer one rack. */
  @Benchmark
  public Object gangHosts(Fleet fleet) {
    return (Plan) fleet.gang.plan(fleet.cluster, fleet.cluster.nodes());
  }
}
