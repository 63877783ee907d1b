package dev.berth.bench;

import com.google.common.collect.Lists;
import dev.berth.api.Names;
import dev.berth.faults.Replica;
import dev.berth.kube.calls.Pages;
import dev.berth.kube.client.ApiPaths;
import dev.berth.kube.client.Call;
import dev.berth.kube.json.Trees;
import dev.berth.testing.Etcd;
import dev.berth.testing.OwnSandbox;
import dev.berth.testing.TestNode;
import dev.berth.testing.TestPod;
import dev.berth.testing.Yaml;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** What it takes to start on a large cluster, to place a pod there, and to list it all again. */
final class Scale {
  private static final int PODS_PER_NODE = 30;
  private static final int PODS_PER_APP = 20;

  /** One GPU of each node's 8 stays free. */
  private static final int GPU_PODS_PER_NODE = 7;

  private static final int PROBES = 200;

  /** In a stored pod, each copy has a number of the same length in place of these. */
  private static final String NUMBER = "qqqqqq";

  private static final String APP = "zzzzzz";
  private static final String NODE = "jjjjjj";

  private record Unread() {}

  private final OwnSandbox own;
  private final Plane plane;
  private final Supplier<Replica> berth;
  private final String services;
  private final String probes;
  private final List<String> samples;
  private int nodes;
  private int probed;

  Scale(OwnSandbox own, Plane plane, Supplier<Replica> berth) {
    this.own = own;
    this.plane = plane;
    this.berth = berth;
    services = plane.newNamespace();
    probes = plane.newNamespace();
    plane.awaitQuiet();
    samples = List.of(sample(false), sample(true));
    own.sandbox.keepOnlyApiServer();
  }

  /** Grows the cluster while Berth is down, and then starts it. */
  void run(int newSize) {
    plane.create(IntStream.range(nodes, newSize).mapToObj(Scale::node).toList());
    store(nodes * PODS_PER_NODE, newSize * PODS_PER_NODE);
    nodes = newSize;
    // The first list waits for the API server's cache.
    list("/api/v1/pods?fieldSelector=metadata.name=none");
    double floor = seconds(() -> Stream.of("/api/v1/nodes", "/api/v1/pods").forEach(this::list));
    try (Replica replica = berth.get()) {
      double ready = seconds(replica::start);
      double release = release(PROBES);
      long resident = replica.statusMib("VmRSS");
      System.out.printf(
          "SCALE    %d nodes, %d pods: ready in %.1f s, %.2f x a bare list (%.1f s); a release in %.1f ms; RSS %d MiB, live heap %d MiB%n",
          nodes,
          nodes * PODS_PER_NODE,
          ready,
          ready / floor,
          floor,
          release,
          resident,
          replica.heapMib());
      relist(replica);
      replica.jar().close();
    }
  }

  /**
   * A new API server cannot resume a watch from before its start, once anything has been written
   * since.
   */
  private void relist(Replica replica) {
    replica.signal("STOP");
    plane.call(
        Call.create(
            ApiPaths.collection("v1", probes, "configmaps"),
            Yaml.json("metadata: {generateName: later-}")));
    own.sandbox.restartApiServer();
    list("/api/v1/pods?fieldSelector=metadata.name=none");
    double again =
        seconds(
            () -> {
              replica.signal("CONT");
              release(1);
            });
    Core.require(
        plane.podLists() >= (long) nodes * PODS_PER_NODE / 500,
        "the watch was resumed with no list");
    System.out.printf(
        "RELIST   %d nodes: the next release after %.1f s; peak RSS %d MiB, live heap %d MiB%n",
        nodes, again, replica.statusMib("VmHWM"), replica.heapMib());
  }

  /** The median of some pods, one at a time, from the create. */
  private double release(int count) {
    List<Long> nanos = new ArrayList<>();
    Set<String> taken = new HashSet<>();
    try (OneByOne pods = new OneByOne(plane, probes)) {
      for (int i = 0; i < count; i++) {
        String name = "p" + probed++;
        Finish released = Finish.ungated(name);
        nanos.add(
            pods.time(
                Yaml.json(
                    TestPod.pod(name)
                        .gpus(1)
                        .spec("schedulingGates: [{name: " + Names.GATE + "}]")
                        .build()),
                released));
        Core.require(
            taken.add(
                Trees.string(released.objects.get(name), "metadata", "annotations", Names.NODE)),
            "a node's last GPU was given twice");
      }
    }
    return Finish.percentile(nanos, 50);
  }

  /** Page by page, as Berth does, and with nothing kept. */
  private void list(String collection) {
    for (String token = ""; ; ) {
      Pages.Page page =
          Pages.read(plane.transport, Call.get(collection), token, Unread.class, object -> {});
      if (page.reply().ok() && page.next().isEmpty()) {
        return;
      }
      Core.require(page.reply().ok() || page.reply().retriable(), page.reply().message());
      token = page.reply().ok() ? page.next() : token;
    }
  }

  /** A running pod as etcd stores it, with room for a number in its uid. */
  private String sample(boolean withGpu) {
    String pods = ApiPaths.collection("v1", services, "pods");
    String name =
        Trees.string(
            plane.call(Call.create(pods, ServicePod.of(NUMBER, APP, NODE, withGpu))),
            "metadata",
            "name");
    JsonObject pod =
        plane.call(Call.strategicPatch(pods + "/" + name + "/status", ServicePod.running()));
    System.err.println("A pod has " + pod.encode().length() + " bytes of JSON");
    try (Etcd etcd = new Etcd(own)) {
      String stored = etcd.get(key(name));
      plane.call(Call.deleteNow(pods + "/" + name, null));
      String uid = Trees.string(pod, "metadata", "uid");
      return stored.replace(uid, uid.substring(NUMBER.length()) + NUMBER);
    }
  }

  /** Straight into etcd, which takes a fraction of the time of as many creates. */
  private void store(int from, int to) {
    String name = Trees.string(ServicePod.of(NUMBER, APP, NODE, false), "metadata", "name");
    try (Etcd etcd = new Etcd(own)) {
      for (List<Integer> batch : Lists.partition(IntStream.range(from, to).boxed().toList(), 100)) {
        etcd.put(
            batch.stream()
                .collect(
                    Collectors.toMap(
                        number -> key(numbered(name, number)),
                        number ->
                            numbered(
                                samples.get(number % PODS_PER_NODE < GPU_PODS_PER_NODE ? 1 : 0),
                                number))));
      }
    }
  }

  private String key(String name) {
    return "/registry/pods/" + services + "/" + name;
  }

  private static String numbered(String sample, int number) {
    return sample
        .replace(NUMBER, padded(number))
        .replace(APP, padded(number / PODS_PER_APP))
        .replace(NODE, padded(number / PODS_PER_NODE));
  }

  private static String padded(int number) {
    return "%06d".formatted(number);
  }

  private static JsonObject node(int number) {
    return Yaml.json(TestNode.node(padded(number), 8).labelled(Names.SIMULATED, "false").build());
  }

  private static double seconds(Runnable work) {
    long start = System.nanoTime();
    work.run();
    return (double) (System.nanoTime() - start) / 1e9;
  }
}
