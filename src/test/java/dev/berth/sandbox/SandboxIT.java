package dev.berth.sandbox;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.berth.api.Names;
import dev.berth.kube.client.Connections;
import dev.berth.testing.SharedSandbox;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ContainerBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpServerOptions;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.json.JsonObject;
import io.vertx.core.net.PemKeyCertOptions;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SandboxIT {
  private static final Duration PATIENCE = Duration.ofSeconds(60);

  private final Sandbox shared = SharedSandbox.get();

  @Test
  void berthsCredentialsHaveTheShippedRightsAndNoMore() {
    try (KubernetesClient berth =
        new KubernetesClientBuilder()
            .withConfig(Config.fromKubeconfig(shared.berthKubeconfig().toFile()))
            .build()) {
      assertThat(berth.namespaces().list().getItems()).isNotEmpty();
      assertThatThrownBy(() -> berth.secrets().inNamespace("default").list())
          .hasMessageContainingAll("system:serviceaccount:berth-system:berth", "forbidden");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {Programs.SCHEDULER, Programs.CONTROLLER_MANAGER, ControlPlane.KUBELET})
  void noPartOfTheClusterIsAnAdmin(String part) {
    Path kubeconfig =
        shared.adminKubeconfig().resolveSibling("control-plane/" + part + ".kubeconfig");
    try (KubernetesClient client = Connections.open(kubeconfig, null)) {
      assertThatThrownBy(() -> client.namespaces().withName("absent").delete())
          .hasMessageContainingAll(part, "forbidden");
    }
  }

  @Test
  void aSecondSandboxInTheSameDirectoryIsRefused() {
    SandboxOptions same =
        new SandboxOptions(shared.adminKubeconfig().getParent(), false, List.of(), System.getenv());

    assertThatThrownBy(() -> Sandbox.start(same, line -> {}))
        .hasMessageContaining("Another sandbox is running");
    assertThat(shared.adminKubeconfig()).exists();
  }

  @Test
  void onlyPodsThatAskForAGpuAndEditsOfAShareReachTheWebhook() {
    List<String> seen = new CopyOnWriteArrayList<>();
    Vertx vertx = Vertx.vertx();
    var pods = shared.admin().pods().inNamespace("default");
    try {
      PemKeyCertOptions pem =
          new PemKeyCertOptions()
              .setCertPath(shared.webhookCert().toString())
              .setKeyPath(shared.webhookKey().toString());
      vertx
          .createHttpServer(new HttpServerOptions().setSsl(true).setKeyCertOptions(pem))
          .requestHandler(request -> allow(request, seen))
          .listen(shared.webhookPort(), Ports.LOOPBACK)
          .await();

      for (Pod pod :
          List.of(
              // The policies refuse a change of share on any other pod before a webhook hears of
              // it.
              pod("cpu").editSpec().addNewSchedulingGate(Names.GATE).and().build(),
              pod("other").editMetadata().addToAnnotations("mps", "false").and().build(),
              pod("whole").editSpec().addToContainers(withGpu()).and().build(),
              pod("init").editSpec().addToInitContainers(withGpu()).and().build(),
              pod("half").editMetadata().addToAnnotations("gpu-fraction", "0.5").and().build())) {
        pods.resource(pod).create();
      }
      PatchContext merge = PatchContext.of(PatchType.JSON_MERGE);
      pods.withName("whole").patch(merge, "{\"metadata\":{\"labels\":{\"a\":\"b\"}}}");
      pods.withName("half").patch(merge, "{\"metadata\":{\"annotations\":{\"a\":\"b\"}}}");

      assertThat(seen.stream().distinct())
          .containsExactly("/mutate/pods whole", "/mutate/pods init", "/mutate/pods half");
    } finally {
      pods.withLabel("test", "webhook").delete();
      vertx.close().await();
    }
  }

  @Test
  void theFleetRunsTheDemoUntilAProgramDiesAndCloseLeavesNoProcess(@TempDir Path dir) {
    List<ProcessHandle> before = ProcessHandle.current().children().toList();
    SandboxOptions options = new SandboxOptions(dir, false, List.of(), System.getenv());
    try (Sandbox sandbox = Sandbox.start(options, line -> {})) {
      KubernetesClient admin = sandbox.admin();
      sandbox.installFleet();
      sandbox.installDemo();

      assertThat(sandbox.kubectl()).isExecutable();
      assertThat(admin.nodes().list().getItems()).hasSize(15);
      assertThat(admin.runtimeClasses().withName("nvidia").get()).isNotNull();
      // With no Berth to pack them, these pods may leave no whole node for those of "pretrain".
      var chat = admin.apps().deployments().inNamespace("serving").withName("chat");
      await().atMost(PATIENCE).until(chat::isReady);

      ProcessHandle.current()
          .children()
          .filter(child -> !before.contains(child))
          .filter(child -> child.info().command().orElse("").endsWith("kube-scheduler"))
          .forEach(ProcessHandle::destroyForcibly);
      assertThat(sandbox.failure())
          .succeedsWithin(PATIENCE)
          .asString()
          .contains("kube-scheduler exited with code 137", "kube-scheduler.log");
    }
    assertThat(ProcessHandle.current().children()).isSubsetOf(before);
  }

  @Test
  void theConfiguredResourcesReplaceTheShippedListInMatchConditions() {
    var webhooks =
        new Manifests(shared.admin())
            .read("k8s").stream().filter(LocalWebhooks::isWebhook).toList();

    webhooks.forEach(new LocalWebhooks(1, "", List.of("amd.com/gpu", "x.io/npu"))::redirect);

    assertThat(shared.admin().getKubernetesSerialization().asJson(webhooks))
        .contains("['amd.com/gpu', 'x.io/npu']")
        .doesNotContain("nvidia.com/gpu");
  }

  private static void allow(HttpServerRequest http, List<String> seen) {
    http.bodyHandler(
        body -> {
          JsonObject review = body.toJsonObject();
          JsonObject request = (JsonObject) review.remove("request");
          seen.add(http.path() + " " + request.getString("name"));
          review.put("response", JsonObject.of("uid", request.getString("uid"), "allowed", true));
          http.response().putHeader("Content-Type", "application/json").end(review.encode());
        });
  }

  private static PodBuilder pod(String name) {
    return new PodBuilder()
        .withNewMetadata()
        .withName(name)
        .addToLabels("test", "webhook")
        .endMetadata()
        .withNewSpec()
        .withSchedulerName("nobody")
        .addNewContainer()
        .withName("main")
        .withImage("none")
        .endContainer()
        .endSpec();
  }

  private static Container withGpu() {
    return new ContainerBuilder()
        .withName("gpu")
        .withImage("none")
        .withNewResources()
        .withLimits(Map.of("nvidia.com/gpu", new Quantity("1")))
        .endResources()
        .build();
  }
}
