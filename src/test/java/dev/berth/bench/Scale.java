package dev.berth.bench;

import dev.berth.api.Names;
import dev.berth.core.model.Resources;
import dev.berth.faults.Replica;
import dev.berth.kube.client.ApiPaths;
import dev.berth.kube.client.Call;
import dev.berth.kube.json.Trees;
import dev.berth.testing.TestNode;
import dev.berth.testing.TestPod;
import dev.berth.testing.Yaml;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** What it takes to start on a large cluster, and to place a pod there. */
final class Scale {
  private static final int PODS_PER_NODE = 30;

  /** One GPU of each node's 8 stays free. */
  private static final int GPU_PODS_PER_NODE = 7;

  private static final int BATCH = 2000;
  private static final int PROBES = 200;
  private static final String POD =
      Yaml.json(
              """
              metadata:
                name: worker-NUMBER
                labels: {app.kubernetes.io/name: app-APP, app.kubernetes.io/component: worker, pod-template-hash: 5f98b86fAPP}
              spec:
                nodeName: nNODE
                containers:
                - name: main
                  image: example.com/app-APP:1.0
                  args: [--port=8080, --verbose]
                  env: [{name: MODE, value: serve}]
                  ports: [{containerPort: 8080}]
                  readinessProbe: {httpGet: {path: /ready, port: 8080}}
                  resources: {limits: {cpu: '1', memory: 2Gi}}
              """)
          .encode();

  private final Plane plane;
  private final Supplier<Replica> berth;
  private int nodes;

  Scale(Plane plane, Supplier<Replica> berth) {
    this.plane = plane;
    this.berth = berth;
  }

  /** Grows the cluster while Berth is down, and then starts it. */
  void run(int newSize) {
    String pods = ApiPaths.collection("v1", plane.newNamespace(), "pods");
    create("/api/v1/nodes", nodes, newSize, Scale::node);
    create(pods, nodes * PODS_PER_NODE, newSize * PODS_PER_NODE, Scale::bound);
    nodes = newSize;
    plane.awaitQuiet();
    long start = System.nanoTime();
    try (Replica replica = berth.get().start()) {
      double ready = (double) (System.nanoTime() - start) / 1e9;
      double release = medianRelease(ApiPaths.collection("v1", plane.newNamespace(), "pods"));
      System.out.printf(
          "SCALE    %d nodes, %d pods: ready in %.1f s, a release in %.1f ms, RSS %d MiB (peak %d),"
              + " live heap %d MiB%n",
          nodes,
          nodes * PODS_PER_NODE,
          ready,
          release,
          replica.statusMib("VmRSS"),
          replica.statusMib("VmHWM"),
          replica.heapMib());
      replica.jar().close();
    }
  }

  /** One pod at a time, from its create. */
  private double medianRelease(String pods) {
    List<Long> nanos = new ArrayList<>();
    Set<String> taken = new HashSet<>();
    AtomicReference<Finish> finish = new AtomicReference<>();
    try (Plane.Watch watch = plane.watch(pods, pod -> finish.get().accept(pod))) {
      for (int i = 0; i < PROBES; i++) {
        String name = "p" + i;
        TestPod pod = TestPod.pod(name).gpus(1);
        pod.spec("schedulingGates: [{name: " + Names.GATE + "}]");
        Finish own = Finish.ungated(name);
        finish.set(own);
        Call create = Call.create(pods, Yaml.json(pod.build()));
        long start = System.nanoTime();
        plane.await(() -> Plane.send(plane.user, create));
        nanos.add(own.await() - start);
        Core.require(
            taken.add(Trees.string(own.objects.get(name), "metadata", "annotations", Names.NODE)),
            "a node's last GPU was given twice");
      }
    }
    return Finish.percentile(nanos, 50);
  }

  private void create(String collection, int from, int to, IntFunction<JsonObject> object) {
    for (int first = from; first < to; first += BATCH) {
      List<Integer> batch = IntStream.range(first, Math.min(to, first + BATCH)).boxed().toList();
      plane.await(
          () ->
              Plane.all(
                  batch,
                  number ->
                      Plane.send(
                          plane.user, Call.create(collection, object.apply(number)).briefly())));
      System.err.printf("%s: %d of %d%n", collection, first + batch.size(), to);
    }
  }

  private static JsonObject node(int number) {
    return Yaml.json(TestNode.node("n" + number, 8).labelled(Names.SIMULATED, "false").build());
  }

  private static JsonObject bound(int number) {
    String json =
        POD.replace("NUMBER", Integer.toString(number))
            .replace("APP", Integer.toString(number / 20))
            .replace("NODE", Integer.toString(number / PODS_PER_NODE));
    return new JsonObject(
        number % PODS_PER_NODE < GPU_PODS_PER_NODE
            ? json.replace("\"cpu\"", "\"" + Resources.GPU + "\":1,\"cpu\"")
            : json);
  }
}
