package dev.berth.bench;

import dev.berth.api.Names;
import dev.berth.kube.client.Call;
import dev.berth.kube.json.Trees;
import dev.berth.testing.Custom;
import dev.berth.testing.TestNode;
import dev.berth.testing.TestPod;
import dev.berth.testing.Yaml;
import io.smallrye.mutiny.Uni;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/**
 * The time from the end of a GPU's holder, as a watch shows it, to the release of the pod that
 * waits for it. The floor then makes one write.
 */
final class FreedCase {
  private static final int TIMES = 60;

  /** Long enough for the writes that say why a pod waits to be over. */
  private static final long SETTLE_MILLIS = 60;

  private final Plane plane;
  private final String owner;
  private final String borrower;
  private final String node;

  FreedCase(Plane plane) {
    this.plane = plane;
    owner = plane.newNamespace();
    borrower = plane.newNamespace();
    node = owner;
    plane.create(
        List.of(
            Yaml.json(
                TestNode.node(node, 1)
                    .labelled("pool", node)
                    .labelled(Names.SIMULATED, "false")
                    .build()),
            Yaml.json(Custom.gpuClass(node).selecting("pool", node).build()),
            Yaml.json(Custom.budget(owner).guaranteed("class/" + node, 1).build()),
            Yaml.json(Custom.budget(borrower).guaranteed("class/" + node, 0).build())));
    plane.awaitQuiet();
  }

  /**
   * A GPU is freed when the owner's own pod ends, and reclaimed when Berth has evicted the
   * borrower's.
   */
  Map<String, Double> run() {
    List<Long> freed = new ArrayList<>();
    List<Long> reclaimed = new ArrayList<>();
    try (OneByOne own = new OneByOne(plane, owner);
        OneByOne lent = new OneByOne(plane, borrower)) {
      for (int i = 0; i < TIMES; i++) {
        start(lent, borrower, "lent" + i);
        Finish evicted =
            Finish.of("lent" + i, pod -> Trees.at(pod, "metadata", "deletionTimestamp") != null);
        reclaimed.add(
            handOver(
                lent, "lent" + i, own, "first" + i, plane.isFloor() ? null : lent.expect(evicted)));
        freed.add(handOver(own, "first" + i, own, "second" + i, null));
        own.delete("second" + i);
      }
    }
    return Map.of(
        "freed", Finish.percentile(freed, 50), "reclaimed", Finish.percentile(reclaimed, 50));
  }

  private void start(OneByOne pods, String namespace, String name) {
    Finish bound = pods.expect(Finish.bound(name));
    plane.create(List.of(pod(namespace, name)));
    plane.await(() -> releaseAsFloor(pods, name));
    bound.await();
  }

  /** It plays the kubelet, which deletes the holder for good once that has stopped. */
  private long handOver(
      OneByOne holders, String holder, OneByOne waiters, String waiter, Finish evicted) {
    Finish released = waiters.expect(Finish.ungated(waiter));
    Finish bound = waiters.expect(Finish.bound(waiter));
    plane.create(List.of(pod(owner, waiter)));
    if (evicted != null) {
      evicted.await();
    }
    plane.await(() -> plane.after(SETTLE_MILLIS));
    Core.require(!released.isDone(), waiter + " was released before its GPU was free");
    CompletableFuture<Long> gone = new CompletableFuture<>();
    holders.onDeleted(
        holder,
        () -> {
          gone.complete(System.nanoTime());
          releaseAsFloor(waiters, waiter).subscribe().with(reply -> {});
        });
    holders.delete(holder);
    bound.await();
    return released.await() - gone.join();
  }

  private Uni<?> releaseAsFloor(OneByOne pods, String name) {
    if (!plane.isFloor()) {
      return Uni.createFrom().voidItem();
    }
    JsonObject patch = NativeCases.release(node, null);
    if (isGuarded()) {
      // The policies refuse a release that records no charge.
      patch.getJsonObject("metadata").getJsonObject("annotations").put(Names.CHARGE, "[]");
    }
    return Plane.send(plane.bare, Call.mergePatch(pods.path(name), patch));
  }

  private boolean isGuarded() {
    return plane.name.equals(Plane.GUARDED_FLOOR);
  }

  private JsonObject pod(String namespace, String name) {
    return Yaml.json(
        (isGuarded() ? TestPod.pod(name) : TestPod.pod(name).gpus(1))
            .in(namespace)
            .annotated(Names.PREEMPTIBLE, "true")
            .spec("nodeSelector: {pool: " + node + "}")
            .spec("schedulingGates: [{name: " + Names.GATE + "}]")
            .build());
  }
}
