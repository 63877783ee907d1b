package dev.berth.bench;

import dev.berth.faults.Replica;
import io.vertx.core.json.JsonObject;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * What one small pod costs behind a deep queue, against what it costs on the same cluster with no
 * queue.
 */
final class BacklogCase {
  private static final int PROBES = 300;

  private final Plane plane;
  private final Replica berth;
  private final Backlog backlog;

  private int made;

  BacklogCase(Plane plane, Replica berth, Backlog backlog) {
    this.plane = plane;
    this.berth = berth;
    this.backlog = backlog;
  }

  void run() {
    create(backlog.cluster());
    create(backlog.holders());
    probe();
    Map.Entry<Double, Double> alone = probe();
    create(backlog.waiters());
    Map.Entry<Double, Double> behind = probe();
    System.out.printf(
        "BACKLOG  %-10s p50 %.1f ms against %.1f: %.2f x; Berth's CPU for each pod %.1f ms against %.1f: %.2f x; RSS %d MiB%n",
        backlog,
        behind.getKey(),
        alone.getKey(),
        behind.getKey() / alone.getKey(),
        behind.getValue(),
        alone.getValue(),
        behind.getValue() / alone.getValue(),
        berth.statusMib("VmRSS"));
  }

  /**
   * Each pod is timed from its create to its release, and is then deleted. Returns the median, and
   * Berth's CPU for each, in milliseconds.
   */
  private Map.Entry<Double, Double> probe() {
    List<Long> nanos = new ArrayList<>();
    Duration before = cpu();
    try (OneByOne pods = new OneByOne(plane, backlog.tenant(0))) {
      for (int i = 0; i < PROBES; i++) {
        String name = "small" + made++;
        nanos.add(pods.time(backlog.small(name), Finish.ungated(name)));
        pods.delete(name);
      }
    }
    return Map.entry(
        Finish.percentile(nanos, 50), (double) cpu().minus(before).toMillis() / PROBES);
  }

  private Duration cpu() {
    return berth.jar().process().info().totalCpuDuration().orElseThrow();
  }

  private void create(List<JsonObject> objects) {
    plane.create(objects);
    plane.await(() -> plane.after(3000));
    plane.awaitQuiet();
  }
}
