package dev.berth.bench;

import static dev.berth.testing.TestPod.pod;

import dev.berth.core.model.Change;
import dev.berth.core.model.Fact;
import dev.berth.core.model.Key;
import dev.berth.core.model.Resources;
import dev.berth.core.model.device.DeviceAsk;
import dev.berth.core.model.device.DeviceDemand;
import dev.berth.core.model.device.ResourceClaimFact;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.PodFact;
import dev.berth.kube.convert.BerthFacts;
import dev.berth.kube.convert.ClusterFacts;
import dev.berth.kube.devices.DeviceFacts;
import dev.berth.testing.Custom;
import dev.berth.testing.Dra;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;

/**
 * One decision among 500 nodes of 8 GPUs, two thirds full, with GPUs from a device plugin or from
 * DRA.
 */
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.MICROSECONDS)
@Warmup(iterations = 12, time = 1)
@Measurement(iterations = 5, time = 1)
@Fork(
    value = 3,
    jvmArgs = {"-XX:+UseSerialGC", "-Xms2g", "-Xmx2g"})
@State(Scope.Benchmark)
public class DeviceBenchmarks {
  private static final int NODES = 500;
  private static final List<Integer> SIZES = List.of(1, 1, 2, 4);

  @Param({"plugin", "dra"})
  public String source;

  private Core core;
  private final Map<Integer, PodFact> pods = new HashMap<>();
  private final Map<Integer, DeviceAsk> asks = new HashMap<>();
  private final Deque<ResourceClaimFact> claims = new ArrayDeque<>();
  private long made;

  @Setup
  public void fill() {
    boolean dra = source.equals("dra");
    core = dra ? new Core(0, Dra.SETTING) : new Core(NODES);
    apply(
        BerthFacts.gpuClass(
            (dra ? Dra.draClass("a100", Dra.GPU) : Custom.gpuClass("a100")).build()));
    if (dra) {
      Dra.deviceClasses().forEach(each -> apply(DeviceFacts.deviceClass(each.build())));
      for (int i = 0; i < NODES; i++) {
        apply(ClusterFacts.node(Dra.draNode("n" + i).build()));
        GenericKubernetesResource slice = Dra.gpus("n" + i, 8).build();
        slice.getMetadata().setUid("slice" + i);
        apply(DeviceFacts.slice(slice));
      }
    }
    for (int size : SIZES) {
      pods.put(
          size,
          Core.gated(pod("p").gpus(dra ? 0 : size).limit("cpu", "4").limit("memory", "16Gi")));
      asks.put(
          size,
          DeviceFacts.claim(
                  Dra.resourceClaim(
                          "c",
                          Dra.request(
                              "gpu",
                              Dra.GPU,
                              "count: " + size,
                              Dra.where("productName", "NVIDIA A100")))
                      .build())
              .ask());
    }
    IntStream.range(0, NODES * 8 / 3).forEach(i -> place());
  }

  /**
   * One pod is placed, and the oldest ends. With DRA, each has a claim with a selector, which comes
   * and goes too.
   */
  @Benchmark
  public void decision() {
    place();
    core.endOldest();
    if (!claims.isEmpty()) {
      core.scheduler.apply(Change.gone(claims.remove()));
    }
  }

  private void place() {
    int size = SIZES.get(core.random.nextInt(SIZES.size()));
    Demand demand = pods.get(size).demand();
    String name = "claim" + ++made;
    String tenant = "t" + made % 20;
    if (source.equals("dra")) {
      claims.add(
          new ResourceClaimFact(
              name, new Key(tenant, name), asks.get(size), null, List.of(), false, false, false));
      apply(claims.getLast());
      demand =
          demand.with(
              new DeviceDemand(
                  List.of(new DeviceDemand.Named(name, "template", false)),
                  List.of(),
                  Resources.NONE,
                  null));
    }
    core.arrive(pods.get(size), demand, tenant);
    Core.require(core.settle() == 1, "a pod that fits was not placed");
  }

  private void apply(Fact fact) {
    core.scheduler.apply(Change.seen(fact));
  }
}
