package dev.berth.bench;

import dev.berth.faults.Replica;
import dev.berth.kube.client.ApiPaths;
import dev.berth.kube.client.Call;
import dev.berth.kube.manifests.Document;
import dev.berth.kube.manifests.DocumentFacts;
import io.vertx.core.json.JsonObject;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;

/**
 * What one small pod costs behind a deep queue, against what it costs on the same cluster with no
 * queue.
 */
final class BacklogCase {
  private static final int PROBES = 300;

  private final Plane plane;
  private final Replica berth;
  private final Backlog backlog;
  private final String pods;
  private int made;

  BacklogCase(Plane plane, Replica berth, Backlog backlog) {
    this.plane = plane;
    this.berth = berth;
    this.backlog = backlog;
    pods = ApiPaths.collection("v1", backlog.tenant(0), "pods");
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
    AtomicReference<Finish> finish = new AtomicReference<>(Finish.ungated(""));
    Duration before = cpu();
    try (Plane.Watch watch = plane.watch(pods, pod -> finish.get().accept(pod))) {
      for (int i = 0; i < PROBES; i++) {
        String name = "small" + made++;
        Finish own = Finish.ungated(name);
        finish.set(own);
        Call create = Call.create(pods, backlog.small(name));
        long start = System.nanoTime();
        plane.await(() -> Plane.send(plane.user, create));
        nanos.add(own.await() - start);
        plane.await(() -> Plane.send(plane.user, Call.deleteNow(pods + "/" + name, null)));
      }
    }
    return Map.entry(
        Finish.percentile(nanos, 50), (double) cpu().minus(before).toMillis() / PROBES);
  }

  private Duration cpu() {
    return berth.jar().process().info().totalCpuDuration().orElseThrow();
  }

  private void create(List<JsonObject> objects) {
    for (int from = 0; from < objects.size(); from += 200) {
      List<Document> batch =
          objects.subList(from, Math.min(from + 200, objects.size())).stream()
              .map(each -> new Document("", each))
              .toList();
      plane.await(
          () ->
              Plane.all(
                  batch,
                  each ->
                      Plane.send(
                          plane.user,
                          Call.create(
                                  DocumentFacts.of(each).collection(each.key().namespace()),
                                  each.json())
                              .briefly())));
    }
    plane.await(() -> plane.after(3000));
    plane.awaitQuiet();
  }
}
