package dev.berth.node;

import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.testing.TestCluster;
import dev.berth.testing.TestPod;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.informers.ResourceEventHandler;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Measures, on a real node, the time from a pod's creation until a watch shows it Running, and the
 * memory of a reservation pod. See docs/reference/performance.md.
 */
public final class StartTimes {
  private static final int ROUNDS = 21;
  private final RealNodes nodes;
  private final Random random = new Random(1);
  private int made;

  private StartTimes(RealNodes nodes) {
    this.nodes = nodes;
  }

  public static void main(String[] arguments) throws IOException {
    try (RealNodes nodes = RealNodes.start()) {
      nodes.installGpuOperator();
      String apart = "--set=replicas=1,nodeSelector.kubernetes\\.io/hostname=gpu-2";
      nodes.helm("install", "berth", "k8s", apart);
      new StartTimes(nodes).report();
    }
  }

  private void report() {
    nodes.awaitBerth();
    round();
    List<double[]> rounds = Stream.generate(this::round).limit(ROUNDS).toList();
    System.out.printf("Medians of %d%n", ROUNDS);
    List<String> names = List.of("whole GPU", "first sharer", "later sharer");
    double whole = sorted(rounds, 0)[ROUNDS / 2];
    for (int each = 0; each < names.size(); each++) {
      double[] times = sorted(rounds, each);
      System.out.printf(
          "  %-13s %.2f s (%.2f to %.2f)  %.2fx%n",
          names.get(each),
          times[ROUNDS / 2],
          times[0],
          times[ROUNDS - 1],
          times[ROUNDS / 2] / whole);
    }
    System.out.printf("  reservation pod's peak: %.1f MiB%n", peakMemoryKib() / 1024.0);
  }

  private static double[] sorted(List<double[]> rounds, int column) {
    return rounds.stream().mapToDouble(round -> round[column]).sorted().toArray();
  }

  private double[] round() {
    double whole = secondsToRun(pod("p" + made++).gpus(1));
    double first = secondsToRun(pod("p" + made++).fraction("0.4"));
    double later = secondsToRun(pod("p" + made++).fraction("0.4"));
    clear();
    return new double[] {whole, first, later};
  }

  /** The kubelet looks at its containers once a second, so each pod starts at a random moment. */
  private double secondsToRun(TestPod given) {
    LockSupport.parkNanos(Duration.ofMillis(1000 + random.nextInt(1000)).toNanos());
    Pod pod =
        RealNodes.runnable(
            given.spec(
                "{terminationGracePeriodSeconds: 0, nodeSelector: {kubernetes.io/hostname: gpu-1}}"));
    CompletableFuture<Long> running = new CompletableFuture<>();
    try (SharedIndexInformer<Pod> watch =
        nodes.admin.pods().inNamespace("default").withName(pod.getMetadata().getName()).inform()) {
      watch.addEventHandler(
          new ResourceEventHandler<>() {
            @Override
            public void onAdd(Pod added) {}

            @Override
            public void onUpdate(Pod before, Pod after) {
              if (TestCluster.isRunning(after)) {
                running.complete(System.nanoTime());
              }
            }

            @Override
            public void onDelete(Pod gone, boolean unknown) {}
          });
      long start = System.nanoTime();
      nodes.admin.resource(pod).create();
      return (double) (running.orTimeout(90, TimeUnit.SECONDS).join() - start) / 1e9;
    }
  }

  /** The highest sum of its processes' resident peaks, sampled while one starts. */
  private long peakMemoryKib() {
    CompletableFuture<Double> sharer =
        CompletableFuture.supplyAsync(() -> secondsToRun(pod("p" + made++).fraction("0.4")));
    long peak = 0;
    while (!sharer.isDone()) {
      peak = Math.max(peak, nodes.processes().mapToLong(StartTimes::peakIfOfReservation).sum());
    }
    clear();
    return peak;
  }

  private static long peakIfOfReservation(ProcessHandle process) {
    Path proc = Path.of("/proc", Long.toString(process.pid()));
    try {
      boolean ours =
          Files.readString(proc.resolve("environ"), StandardCharsets.ISO_8859_1)
              .contains("HOSTNAME=gpu-reservation-");
      Matcher peak =
          Pattern.compile("VmHWM:\\s+(\\d+)").matcher(Files.readString(proc.resolve("status")));
      return ours && peak.find() ? Long.parseLong(peak.group(1)) : 0;
    } catch (IOException ended) {
      return 0;
    }
  }

  private void clear() {
    nodes.kubectl("delete", "pods", "--all");
    eventually(
        () ->
            assertThat(nodes.processes().filter(each -> peakIfOfReservation(each) > 0)).isEmpty());
  }
}
