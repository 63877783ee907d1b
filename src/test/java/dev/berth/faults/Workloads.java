package dev.berth.faults;

import dev.berth.core.model.ObjectKind;
import dev.berth.kube.client.ApiType;
import dev.berth.testing.Custom;
import dev.berth.testing.OwnSandbox;
import dev.berth.testing.TestNode;
import dev.berth.testing.TestWorkload;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.Resource;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.stream.IntStream;

/** Plays Kueue, for a team whose budget has room for one of its Workloads at a time. */
final class Workloads {
  static final String TEAM = "queued";
  private static final String NODE = "queued";
  private static final int SIZE = 3;
  private static final ApiType TYPE = ApiType.of(ObjectKind.WORKLOAD);
  private static final String ASSIGNMENT =
      "{levels: [%s], slices: [{domainCount: 1, valuesPerLevel: [{universal: %s}], podCounts: {universal: %d}}]}"
          .formatted(TestWorkload.HOST, NODE, SIZE);

  private Workloads() {}

  static void prepare(OwnSandbox own) {
    own.installKind(TYPE);
    own.kubectl("create", "namespace", TEAM);
    own.admin.resource(TestNode.node(NODE, 8).inRack("a6").tainted(NODE).build()).create();
    own.admin.resource(Custom.budget(TEAM).limit("total", SIZE + 1).build()).create();
  }

  static Resource<GenericKubernetesResource> admit(KubernetesClient admin, String name) {
    GenericKubernetesResource object =
        TestWorkload.workload(name).sliced("main", SIZE, ASSIGNMENT).gpus(1).build();
    String status = JsonObject.of("status", object.get("status")).encode();
    Resource<GenericKubernetesResource> workload = Custom.in(admin, TYPE, TEAM).resource(object);
    Churn.persist(workload::create);
    Churn.persist(
        () -> workload.subresource("status").patch(PatchContext.of(PatchType.JSON_MERGE), status));
    return workload;
  }

  static List<Pod> pods(String workload) {
    return IntStream.range(0, SIZE)
        .mapToObj(
            rank ->
                TestWorkload.member(workload, "main", workload + "-" + rank)
                    .in(TEAM)
                    .gpus(1)
                    .spec("tolerations: [{key: queued, operator: Exists}]")
                    .build())
        .toList();
  }
}
