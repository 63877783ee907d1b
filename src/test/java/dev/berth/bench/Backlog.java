package dev.berth.bench;

import static dev.berth.testing.TestPod.pod;

import dev.berth.api.GangNames;
import dev.berth.api.KaiNames;
import dev.berth.api.Names;
import dev.berth.testing.Custom;
import dev.berth.testing.TestNode;
import dev.berth.testing.TestPod;
import dev.berth.testing.Yaml;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A deep queue, on nodes that each have one GPU of eight free. None of its waiters can use that
 * GPU.
 */
enum Backlog {
  /** 500 gangs of two to five pods. */
  GANGS(500, 1),
  /** 1,500 pods, each with a node selector and a pod affinity of its own. */
  SELECTORS(500, 1),
  /** 10,000 pods, sharers, gangs and claims of 200 tenants that share the GPUs fairly. */
  MIXED(400, 200);

  private final int nodes;
  private final int tenants;

  Backlog(int nodes, int tenants) {
    this.nodes = nodes;
    this.tenants = tenants;
  }

  /** The namespace of the pod that is timed is the first. */
  List<JsonObject> cluster() {
    Stream<JsonObject> namespaces =
        IntStream.range(0, tenants)
            .mapToObj(
                i ->
                    JsonObject.of(
                        "apiVersion",
                        "v1",
                        "kind",
                        "Namespace",
                        "metadata",
                        JsonObject.of("name", tenant(i))));
    Stream<Custom> budgets =
        IntStream.range(0, this == MIXED ? tenants : 0)
            .mapToObj(i -> Custom.budget(tenant(i)).guaranteed("class/c", 15).limit("total", 20));
    Stream<JsonObject> hosts =
        IntStream.range(0, nodes)
            .mapToObj(
                i ->
                    Yaml.json(
                        TestNode.node("n" + i, 8)
                            .labelled("block", "b" + i / 256)
                            .labelled("rack", "r" + i / 16)
                            .labelled(Names.SIMULATED, "false")
                            .build()));
    return Stream.of(
            namespaces,
            Stream.concat(Stream.of(Custom.gpuClass("c")), budgets)
                .map(each -> Yaml.json(each.build())),
            hosts)
        .flatMap(all -> all)
        .toList();
  }

  List<JsonObject> holders() {
    return IntStream.range(0, nodes).mapToObj(i -> gated(pod("holder" + i).gpus(7), i)).toList();
  }

  List<JsonObject> waiters() {
    return switch (this) {
      case GANGS -> IntStream.range(0, 500).boxed().flatMap(this::gang).toList();
      case SELECTORS -> IntStream.range(0, 1500).mapToObj(this::selecting).toList();
      case MIXED ->
          IntStream.range(0, 10_000)
              .boxed()
              .flatMap(
                  i ->
                      switch (i / tenants % 10) {
                        case 0 -> gang(i);
                        case 1 ->
                            Stream.of(
                                Yaml.json(
                                    Custom.claim("w" + i, "c", 2 + i % 7).in(tenant(i)).build()));
                        case 2 -> Stream.of(selecting(i));
                        case 3 ->
                            Stream.of(
                                gated(
                                    pod("w" + i)
                                        .fraction("0.5")
                                        .annotated(KaiNames.SHARED_MAP, "w" + i + "-shared-gpu")
                                        .spec("nodeSelector: {pool: p" + i % 50 + "}"),
                                    i));
                        default ->
                            Stream.of(
                                gated(
                                    pod("w" + i).gpus(2 + i % 7).limit("cpu", 1 + i % 997 + "m"),
                                    i));
                      })
              .toList();
    };
  }

  JsonObject small(String name) {
    return gated(pod(name).gpus(1).labelled("app", name), 0);
  }

  private Stream<JsonObject> gang(int number) {
    int size = 2 + number % 4;
    return IntStream.range(0, size)
        .mapToObj(
            rank ->
                gated(
                    pod("w" + number + "-" + rank)
                        .inGang("w" + number, size)
                        .gpus(2 << number % 3)
                        .annotated(
                            number % 5 == 0 ? GangNames.PREFERRED : GangNames.REQUIRED, "rack"),
                    number));
  }

  /**
   * Every other one selects nodes that there are, and waits only for the pod that it wants to be
   * near.
   */
  private JsonObject selecting(int number) {
    return gated(
        pod("w" + number)
            .gpus(1)
            .spec(
                """
    affinity:
      nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: %s, values: [p%2$d]}]}]}}
      podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: rack, labelSelector: {matchLabels: {app: peer%2$d}}}]}
    """
                    .formatted(number % 2 == 0 ? "In" : "NotIn", number)),
        number);
  }

  private JsonObject gated(TestPod pod, int number) {
    return Yaml.json(
        pod.in(tenant(number)).spec("schedulingGates: [{name: " + Names.GATE + "}]").build());
  }

  String tenant(int number) {
    return "t" + number % tenants;
  }
}
