package dev.berth.security;

import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.KaiNames;
import dev.berth.faults.Front;
import dev.berth.faults.Replica;
import dev.berth.testing.LongRun;
import dev.berth.testing.OwnSandbox;
import dev.berth.testing.TestCluster;
import dev.berth.testing.Yaml;
import io.vertx.core.json.JsonObject;
import java.nio.file.Path;
import java.util.Map;
import java.util.UUID;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Objects of 250 KB. For a long run: {@code -Dlarge.count=500 -Dlarge.variables=3500}. */
class LargeObjectsIT {
  private static final int COUNT = Integer.getInteger("large.count", 60);
  private static final int VARIABLES = Integer.getInteger("large.variables", 50);

  @TempDir Path dir;

  @Test
  @LongRun
  void berthStartsInLessMemoryThanOneListAndOutlivesALargeQuestion() throws Exception {
    try (OwnSandbox own = new OwnSandbox(dir.resolve("sandbox"), true);
        Front front = new Front(own.sandbox.webhookPort());
        Replica berth =
            new Replica(own, dir, own.sandbox.berthKubeconfig()).withHeapMib(80 + COUNT / 10)) {
      own.admin.resource(node("a", 8).build()).create();
      TestCluster.atOnce(IntStream.range(0, COUNT).boxed().toList(), number -> create(own, number));

      front.pointAt(berth.start().webhookPort);
      own.admin.resource(pod("gpu").gpus(1).in("default").build()).create();
      eventually(
          () ->
              assertThat(own.admin.pods().inNamespace("default").withName("gpu").get())
                  .matches(TestCluster::isRunning));
      System.err.printf(
          "%d large pods and Jobs of each shape: %d MiB resident at most%n",
          COUNT, berth.statusMib("VmHWM"));

      JsonObject template = template(1000, 1, 0);
      template
          .getJsonObject("spec")
          .getJsonArray("containers")
          .getJsonObject(0)
          .put("resources", Yaml.json("limits: {nvidia.com/gpu: 1}"));
      JsonObject deployment =
          Yaml.json("{apiVersion: apps/v1, kind: Deployment, metadata: {name: d}}")
              .put("spec", JsonObject.of("replicas", 10_000, "template", template));
      JsonObject forecast =
          new JsonObject(
              berth.post(
                  "/api/plan",
                  own.sandbox.operatorToken(),
                  JsonObject.of("manifest", deployment.encode())));

      assertThat(forecast.getJsonArray("placed")).hasSize(7);
      assertThat(berth.get("/healthz")).startsWith("200");
    }
  }

  private static void create(OwnSandbox own, int number) {
    JsonObject labelled = template(0, 0, number % 10 == 0 ? 3000 : 0);
    JsonObject annotated = template(0, 0, 0);
    annotated
        .getJsonObject("metadata")
        .put("annotations", JsonObject.of(KaiNames.POD_GROUP, number + "x".repeat(250_000)));
    Map.of(
            "env",
            template(VARIABLES, 250_000 / VARIABLES - 25, 0),
            "labels",
            labelled,
            "annotation",
            annotated)
        .forEach(
            (shape, pod) -> {
              pod.getJsonObject("metadata").put("name", shape + number);
              pod.getJsonObject("spec").put("schedulerName", "nobody");
              own.admin.raw(
                  "/api/v1/namespaces/default/pods",
                  "POST",
                  pod.put("apiVersion", "v1").put("kind", "Pod").encode());
            });
    own.admin.raw(
        "/apis/batch/v1/namespaces/default/jobs",
        "POST",
        Yaml.json("{apiVersion: batch/v1, kind: Job, metadata: {name: j%d}}".formatted(number))
            .put(
                "spec",
                JsonObject.of(
                    "suspend", true, "template", template(VARIABLES, 250_000 / VARIABLES - 25, 0)))
            .encode());
  }

  private static JsonObject template(int variables, int length, int labels) {
    JsonObject template =
        Yaml.json(
            "{metadata: {labels: {}}, spec: {restartPolicy: Never, containers: [{name: main, image: workload}]}}");
    template
        .getJsonObject("spec")
        .getJsonArray("containers")
        .getJsonObject(0)
        .put(
            "env",
            IntStream.range(0, variables)
                .mapToObj(i -> JsonObject.of("name", "V" + i, "value", "x".repeat(length)))
                .toList());
    IntStream.range(0, labels)
        .forEach(
            i ->
                template
                    .getJsonObject("metadata")
                    .getJsonObject("labels")
                    .put(UUID.randomUUID().toString(), UUID.randomUUID().toString()));
    return template;
  }
}
