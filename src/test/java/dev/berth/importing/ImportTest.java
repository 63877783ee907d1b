package dev.berth.importing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.berth.testing.Cli;
import dev.berth.testing.TestNode;
import dev.berth.testing.TestPod;
import dev.berth.testing.Yaml;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ImportTest {
  private static final String KUEUE =
      "{apiVersion: kueue.x-k8s.io/v1beta2, kind: %s, metadata: {%s}, spec: {%s}}\n---\n";
  private static final String GPUS =
      "resourceGroups: [{flavors: [{name: h100, resources: [{name: nvidia.com/gpu, %s}]}]}]";

  @TempDir Path dir;

  private Cli imported(String text) throws IOException {
    return Cli.run(
        "import", "-o", "json", "-f", Files.writeString(dir.resolve("in.yaml"), text).toString());
  }

  private static Map<String, JsonObject> specs(Cli run) {
    return run.json().getJsonArray("items").stream()
        .map(JsonObject.class::cast)
        .collect(
            Collectors.toMap(
                each -> each.getJsonObject("metadata").getString("name"),
                each -> each.getJsonObject("spec")));
  }

  private static String upstream(String name) throws IOException {
    Path file = Path.of("../shared/upstream", name);
    assumeTrue(Files.exists(file), file + " is not at hand");
    return Files.readString(file);
  }

  private static String local(String namespace, String queue) {
    return KUEUE.formatted(
        "LocalQueue",
        "name: %s, namespace: %s".formatted(queue, namespace),
        "clusterQueue: " + queue);
  }

  @Test
  void aCohortIsAParentAndANominalQuotaInItAGuarantee() throws IOException {
    Cli run =
        imported(
            KUEUE.formatted("ResourceFlavor", "name: h100", "nodeLabels: {model: h100}")
                + KUEUE.formatted(
                    "ClusterQueue",
                    "name: one",
                    "cohortName: default, fairSharing: {weight: 2}, "
                        + GPUS.formatted("nominalQuota: 4, borrowingLimit: 2"))
                + KUEUE.formatted(
                    "ClusterQueue",
                    "name: two",
                    "cohort: default, " + GPUS.formatted("nominalQuota: '8', lendingLimit: 1"))
                + local("a", "one")
                + local("a", "two")
                + local("b", "two")
                + local("c", "two")
                + "{apiVersion: v1, kind: ResourceQuota, metadata: {name: q, namespace: c}, spec: {hard: {requests.nvidia.com/gpu: 3, cpu: 9}}}");
    assertThat(specs(run))
        .containsOnlyKeys("h100", "default-queue", "a", "two", "b", "c")
        .containsEntry(
            "default-queue",
            Yaml.json(
                "{limits: {class/h100: 12, total: 12}, fairShare: {weight: 1, guarantee: {class/h100: 12}}}"))
        .containsEntry(
            "a",
            Yaml.json(
                "{parent: default-queue, limits: {class/h100: 6, total: 6}, fairShare: {weight: 2, guarantee: {class/h100: 4}}}"))
        .containsEntry(
            "two",
            Yaml.json(
                "{parent: default-queue, fairShare: {weight: 1, guarantee: {class/h100: 8}}}"))
        .containsEntry("c", Yaml.json("{parent: two, limits: {total: 3}}"));
    assertThat(run.err())
        .contains(
            "two: lendingLimit",
            "namespace a also uses ClusterQueue/one",
            "divide its guarantee",
            "Kueue evicts nothing");
  }

  @Test
  void eachModelOnTheNodesIsOneClass() throws IOException {
    Cli run =
        imported(
            Stream.of(
                    TestNode.node("a", 1),
                    TestNode.node("b", 1)
                        .labelled("nvidia.com/gpu.product", "NVIDIA-L4")
                        .labelled("nvidia.com/gpu.memory", "23034")
                        .tainted("nvidia.com/gpu"),
                    TestNode.node("c", 1).labelled("nvidia.com/gpu.product", "NVIDIA-L4"),
                    TestNode.node("d", 4)
                        .labelled("nvidia.com/gpu.product", "Tesla-T4-SHARED")
                        .labelled("nvidia.com/gpu.replicas", "4")
                        .has("nvidia.com/mig-1g.5gb", "7"))
                .map(node -> Yaml.json(node.build()).encode())
                .collect(Collectors.joining("\n")));
    assertThat(specs(run)).containsOnlyKeys("l4", "t4-shared");
    assertThat(specs(run).get("l4").encode()).contains("23034Mi", "tolerations");
    assertThat(specs(run).get("t4-shared").getString("unitSize")).isEqualTo("250m");
    assertThat(run.err()).contains("Node a: it has no label", "resource nvidia.com/mig-1g.5gb");
  }

  @Test
  void kueuesOwnExample() throws IOException {
    Cli run = imported(upstream("kueue/sample-gpu-queues.yaml"));
    assertThat(specs(run))
        .containsOnlyKeys("tas-flavor", "default")
        .containsEntry("default", Yaml.json("{limits: {class/tas-flavor: 16, total: 16}}"));
    assertThat(run.err())
        .contains("cpu, memory", "topology.levels=cloud.provider.com/topology-block,");
  }

  @Test
  void kaisOwnExamples() throws IOException {
    Cli run =
        imported(
            upstream("kai/queues.yaml")
                + "\n---\n"
                + upstream("kai/limited-queue.yaml")
                + "\n---\n{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: lab, labels: {kai.scheduler/queue: test}}}");
    assertThat(specs(run))
        .containsOnlyKeys("training-department", "team-a", "team-b", "default-queue", "lab")
        .containsEntry(
            "lab",
            Yaml.json(
                "{parent: default-queue, limits: {total: 1}, fairShare: {weight: 1, guarantee: {nvidia.com/gpu: 1}}}"));
    assertThat(run.err())
        .contains("team-a: priority", "its budget limits the namespace team-a", "unlimited quota");
  }

  @Test
  void theDocumentedExampleGivesBudgetsThatAPlanCanRead() throws IOException {
    String imported = Cli.run("import", "-f", "docs/examples/queues.yaml").out();
    String node =
        Yaml.json(TestNode.node("a", 8).labelled("nvidia.com/gpu.product", "NVIDIA-L4").build())
            .encode();
    String pod = Yaml.json(TestPod.pod("p").in("vision").gpus(7).build()).encode();
    Path input =
        Files.writeString(dir.resolve("in.yaml"), String.join("\n---\n", imported, node, pod));
    assertThat(Cli.run("plan", "--offline", "-f", input.toString()).out())
        .contains("in budget vision: the limit is 6");
  }

  @Test
  void aNameThatCannotBecomeOneIsAnError() throws IOException {
    assertThat(
            imported(
                    KUEUE.formatted("ResourceFlavor", "name: h100", "nodeLabels: {model: h100}")
                        + KUEUE.formatted(
                            "ClusterQueue", "name: 研究", GPUS.formatted("nominalQuota: 4"))
                        + local("a", "研究")
                        + local("b", "研究"))
                .err())
        .contains("no name can be made");
  }
}
