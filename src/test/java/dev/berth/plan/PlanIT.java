package dev.berth.plan;

import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.core.model.cluster.DemandHistogram;
import dev.berth.kube.convert.HistogramJson;
import dev.berth.testing.Cli;
import dev.berth.testing.Custom;
import dev.berth.testing.SharedSandbox;
import dev.berth.testing.TestCluster;
import dev.berth.testing.TestNode;
import dev.berth.testing.TestPod;
import dev.berth.testing.Yaml;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

class PlanIT {
  @RegisterExtension final TestCluster cluster = new TestCluster();

  private Cli berth(Path kubeconfig, String... arguments) {
    return Cli.run(
        Stream.concat(Stream.of(arguments), Stream.of("--kubeconfig", kubeconfig.toString()))
            .toArray(String[]::new));
  }

  @Test
  void aPlanSaysExactlyWhereEachSeededPodThenGoesAlsoAfterARestart(@TempDir Path dir)
      throws IOException {
    Random random = new Random(11);
    IntStream.range(0, 6)
        .forEach(
            i ->
                cluster.add(
                    node("n" + i, 1 << i % 3)
                        .has("cpu", "" + (6 + 5 * i))
                        .labelled("model", "m" + i % 2)));
    cluster.start();
    Path admin = SharedSandbox.get().adminKubeconfig();
    Set<String> fates = new HashSet<>();
    for (int i = 0; i < 24; i++) {
      TestPod pod = pod("p" + i).in(cluster.namespace()).limit("cpu", "" + random.nextInt(6));
      pod =
          random.nextInt(3) == 0
              ? pod.gpus(1 + random.nextInt(2))
              : pod.fraction("0." + (2 + random.nextInt(7)));
      pod = i % 5 == 0 ? pod.spec("nodeSelector: {model: m1}") : pod;
      Path file = Files.writeString(dir.resolve("pod.json"), Yaml.json(pod.build()).encode());
      Cli plan = berth(admin, "plan", "-o", "json", "-f", file.toString());
      String name = "p" + i;
      String fate =
          Stream.of("placed", "waiting")
              .flatMap(list -> plan.items(list).stream())
              .filter(item -> item.startsWith(name + " "))
              .findAny()
              .orElseThrow()
              .substring(name.length() + 1);
      fates.add(fate);
      cluster.add(pod);
      if (fate.matches("n\\d")) {
        assertThat(cluster.awaitNode(name)).as(name).isEqualTo(fate);
      } else {
        cluster.awaitWaiting(name, fate);
      }
      if (i == 10) {
        eventually(() -> assertThat(learnt()).isBetween(10.9, 11.0));
        cluster.stop();
        cluster.start();
      }
    }
    assertThat(fates).hasSizeGreaterThan(6);
    eventually(() -> assertThat(learnt()).isBetween(23.5, 24.0));

    Path dump =
        Files.writeString(
            dir.resolve("dump.yaml"),
            cluster.kubectl("get", "nodes,pods,configmaps", "-A", "-o", "yaml"));
    assertThat(
            Cli.run("plan", "--offline", "-o", "json", "-f", dump.toString(), "--remove", "n2")
                .json())
        .isEqualTo(berth(admin, "plan", "-o", "json", "--remove", "n2").json());
  }

  @Test
  void anAdminIsToldTheRemedyAndATenantTheStoredCondition(@TempDir Path dir) throws IOException {
    cluster.add(node("a", 1)).start().add(pod("holder").gpus(1)).awaitRunning("holder");
    String message = cluster.add(pod("p").gpus(1)).awaitWaiting("p", "Capacity");
    Path admin = SharedSandbox.get().adminKubeconfig();
    assertThat(berth(admin, "why", "pod/p", "-n", cluster.namespace()).out())
        .contains(message, "end pod " + cluster.namespace() + "/holder on node a");
    assertThat(berth(admin, "status").out())
        .containsPattern("nvidia.com/gpu +1 +1 +1 +0 +0")
        .contains("/p ", "Capacity");
    assertThat(berth(admin, "why", "pod/absent").err())
        .contains("there is no pod absent in the namespace default");

    Path tenant = cluster.kubeconfigFor(dir, cluster.tokenWith("view", false));
    eventually(
        () ->
            assertThat(berth(tenant, "why", "pod", "p", "-n", cluster.namespace()).out())
                .contains(message)
                .doesNotContain("holder"));
    assertThat(berth(tenant, "status", "-n", "default").err()).contains("forbidden");
  }

  /** The sum of the weights in the stored mix. */
  private double learnt() {
    JsonObject map =
        Yaml.json(
            cluster
                .admin()
                .configMaps()
                .inNamespace(HistogramJson.KEY.namespace())
                .withName(HistogramJson.KEY.name())
                .get());
    return HistogramJson.read(Yaml.as(map, GenericKubernetesResource.class))
        .histogram()
        .seen()
        .stream()
        .mapToDouble(DemandHistogram.Entry::weight)
        .sum();
  }

  @Test
  void whyKnowsThatKaisPodWaitsForItsPodGroup() {
    cluster.installKind("scheduling.run.ai", "v2alpha2", "PodGroup");
    cluster
        .add(TestNode.node("a", 8))
        .add(Custom.budget(cluster.namespace()).limit("total", 8))
        .start();
    cluster
        .add(TestPod.pod("p").gpus(1).spec("schedulerName: kai-scheduler"))
        .awaitWaiting("p", "OwnerNotReady");

    assertThat(cluster.berth("why", "pod/p", "-n", cluster.namespace()).out())
        .contains("OwnerNotReady")
        .doesNotContain("can go");
  }

  @Test
  void whatIsImportedFromTheClusterCanBeAppliedAndIsNotImportedAgain() {
    cluster
        .add(node("a", 2).labelled("nvidia.com/gpu.product", "NVIDIA-L4").tainted("nvidia.com/gpu"))
        .start()
        .create(
            "{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {requests.nvidia.com/gpu: 1}}}");
    cluster.create(cluster.berth("import").out());
    eventually(
        () ->
            assertThat(cluster.berth("status", "-n", cluster.namespace()).out())
                .containsPattern("total +0 +1 +1")
                .containsPattern("l4 +2 +2"));
    assertThat(cluster.berth("import").out()).isEmpty();
  }
}
