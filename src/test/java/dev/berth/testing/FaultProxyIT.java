package dev.berth.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.berth.testing.FaultProxy.Call;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class FaultProxyIT {
  private static final Duration PATIENCE = Duration.ofSeconds(60);
  private static final String LABEL = "fault-proxy-test";

  private final KubernetesClient admin = SharedSandbox.get().admin();
  private final FaultProxy proxy = FaultProxy.start(SharedSandbox.get().adminKubeconfig());

  @AfterEach
  void cleanUp() {
    proxy.close();
    admin.configMaps().withLabel(LABEL).delete();
  }

  @Test
  void aRefusedCallNeverArrivesAndOneWithALostReplyDoes() {
    try (KubernetesClient client = client(false)) {
      proxy.on(FaultProxyIT::isPost, Fault.status(409), 1);
      proxy.on(FaultProxyIT::isPost, Fault.loseReply(), 1);
      proxy.on(FaultProxyIT::isPost, Fault.status(500), 1);

      assertThatThrownBy(() -> create(client, "refused")).hasMessageContaining("409");
      assertThatThrownBy(() -> create(client, "lost"))
          .isInstanceOf(KubernetesClientException.class);
      proxy.clear();
      create(client, "plain");

      assertThat(stored()).containsExactly("lost", "plain");
      List<Call> posts = proxy.calls().stream().filter(FaultProxyIT::isPost).toList();
      assertThat(posts).extracting(Call::status).containsExactly(409, 201, 201);
      assertThat(posts.get(0).path()).isEqualTo("/api/v1/namespaces/default/configmaps");
    }
  }

  @Test
  void aHeldCallArrivesOnlyIfItIsReleased() {
    try (KubernetesClient client = client(false)) {
      Fault.Hold first = Fault.hold();
      Fault.Hold second = Fault.hold();
      proxy.on(FaultProxyIT::isPost, first, 1);
      proxy.on(FaultProxyIT::isPost, second, 1);

      var dropped = CompletableFuture.runAsync(() -> create(client, "dropped"));
      assertThat(first.awaitHeld().body()).contains("dropped");
      first.drop();
      assertThat(dropped).failsWithin(PATIENCE);

      var released = CompletableFuture.runAsync(() -> create(client, "released"));
      second.awaitHeld();
      assertThat(stored()).isEmpty();
      second.release();
      assertThat(released).succeedsWithin(PATIENCE);
      assertThat(stored()).containsExactly("released");
    }
  }

  @ParameterizedTest(name = "over plain HTTP: {0}")
  @ValueSource(booleans = {false, true})
  void anInformerCatchesUpAfterAPauseAndListsAgainAfterACut(boolean httpWatches) {
    try (KubernetesClient client = client(httpWatches);
        SharedIndexInformer<ConfigMap> direct = admin.configMaps().withLabel(LABEL).inform();
        SharedIndexInformer<ConfigMap> proxied = client.configMaps().withLabel(LABEL).inform()) {
      proxy.pauseWatches();
      create(client, "paused");
      awaitOnly(direct, "default/paused");
      assertThat(proxied.getStore().list()).isEmpty();
      proxy.resumeWatches();
      awaitOnly(proxied, "default/paused");

      proxy.cutWatches();
      assertThatThrownBy(() -> client.configMaps().list()).hasMessageContaining("503");
      client.configMaps().withName("paused").delete();
      create(client, "cut");
      proxy.restoreWatches();
      awaitOnly(proxied, "default/cut");

      client.configMaps().withName("cut").delete();
      create(client, "after");
      awaitOnly(proxied, "default/after");
      assertThat(proxy.calls()).filteredOn(call -> call.status() == 410).hasSize(1);
    }
  }

  private KubernetesClient client(boolean httpWatches) {
    Config config = Config.fromKubeconfig(proxy.kubeconfig().toFile());
    config.setRequestRetryBackoffLimit(0);
    config.setWatchReconnectInterval(50);
    config.setOnlyHttpWatches(httpWatches);
    return new KubernetesClientBuilder().withConfig(config).build();
  }

  private static boolean isPost(Call call) {
    return call.method().equals("POST");
  }

  private static void awaitOnly(SharedIndexInformer<ConfigMap> informer, String key) {
    await().atMost(PATIENCE).until(informer.getStore()::listKeys, List.of(key)::equals);
  }

  private static void create(KubernetesClient client, String name) {
    client
        .resource(
            new ConfigMapBuilder()
                .withNewMetadata()
                .withName(name)
                .addToLabels(LABEL, "")
                .and()
                .build())
        .create();
  }

  private List<String> stored() {
    return admin.configMaps().withLabel(LABEL).list().getItems().stream()
        .map(map -> map.getMetadata().getName())
        .toList();
  }
}
