package dev.berth.pods;

import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.sandbox.Sandbox;
import dev.berth.testing.SharedSandbox;
import dev.berth.testing.TestCluster;
import dev.berth.testing.TestPod;
import io.fabric8.kubernetes.api.model.admissionregistration.v1.RuleWithOperationsBuilder;
import io.fabric8.kubernetes.api.model.admissionregistration.v1.ValidatingWebhook;
import io.fabric8.kubernetes.api.model.admissionregistration.v1.ValidatingWebhookConfigurationBuilder;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import io.fabric8.kubernetes.client.internal.SSLUtils;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import javax.net.ssl.SSLContext;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** What the API server lets in, with Berth up and down. */
class WebhookIT {
  @RegisterExtension final TestCluster cluster = new TestCluster();

  @Test
  void aBadAnnotationIsRefusedWithTheKeyTheValueAndWhatIsAllowed() {
    cluster.start();
    for (String value : List.of("1.5", "0", "half")) {
      assertThatThrownBy(() -> cluster.add(pod("p").fraction(value)))
          .hasMessageContaining(
              "annotation gpu-fraction: \""
                  + value
                  + "\" is not allowed; it must be a decimal above 0 and below 1");
    }
    assertThatThrownBy(() -> cluster.add(pod("p").fraction("0.5").memory(100)))
        .hasMessageContaining(
            "gpu-fraction: \"0.5\" and gpu-memory: \"100\" are both set; only one");
    assertThatThrownBy(() -> cluster.add(pod("p").fraction("0.5").gpus(1)))
        .hasMessageContaining("nvidia.com/gpu limit");
    assertThatThrownBy(() -> cluster.add(pod("p").devices(2)))
        .hasMessageContaining("gpu-fraction-num-devices");
  }

  @Test
  void aShareCanShrinkWhileThePodWaitsAndNotChangeOnceItIsPlaced() {
    cluster.add(node("a", 1)).start().add(pod("first").fraction("0.5")).awaitRunning("first");
    cluster.add(pod("second").fraction("0.9")).awaitWaiting("second", "Capacity");
    assertThatThrownBy(() -> setFraction("second", "2"))
        .hasMessageContaining("above 0 and below 1");
    for (String edit :
        List.of(
            "gpu-memory=100 both set",
            "gpu-fraction=0 above 0",
            "gpu-fraction=NaN above 0",
            "gpu-fraction=1e-999 above 0",
            "gpu-fraction-num-devices=0 from 1 to 1024",
            "gpu-fraction-container-name=x only the size",
            "runai/shared-gpu-configmap=x-shared-gpu only the size")) {
      String[] parts = edit.split("[= ]", 3);
      assertThatThrownBy(() -> annotate("second", parts[0], parts[1]))
          .as(edit)
          .hasMessageContaining(parts[2]);
    }
    setFraction("second", "0.5");
    cluster.awaitRunning("second");
    assertThatThrownBy(() -> setFraction("second", "0.1"))
        .hasMessageContaining("cannot change once it has been placed");
    cluster.add(pod("whole").gpus(1)).awaitWaiting("whole", "Capacity");
    assertThatThrownBy(() -> setFraction("whole", "0.5")).hasMessageContaining("only the size");
    assertThatThrownBy(() -> annotate("whole", "mps", "true"))
        .hasMessageContaining("need gpu-fraction or gpu-memory");
  }

  /** A policy checks an edit, and the webhook a new pod. */
  @Test
  void anEditAllowsTheSameSizesAsANewPod() {
    cluster
        .start()
        .add(
            pod("gpu-fraction").fraction("0.3"),
            pod("gpu-memory").memory(7),
            pod("gpu-fraction-num-devices").fraction("0.3"));
    Set<Boolean> verdicts = new HashSet<>();
    for (String key : List.of("gpu-fraction", "gpu-memory", "gpu-fraction-num-devices")) {
      for (String size :
          List.of(
              "0.5",
              ".5",
              "+5e-1",
              "0.000001",
              "0",
              "1",
              "1.",
              "-0.5",
              "+5",
              "007",
              "1024",
              "1025",
              "1073741824",
              "1073741825",
              "500m",
              "2Gi",
              "",
              " 2",
              "0,5",
              "٢",
              "0." + "1".repeat(39))) {
        TestPod fresh =
            (key.endsWith("devices") ? pod("new").fraction("0.3") : pod("new"))
                .annotated(key, size)
                .in(cluster.namespace());
        boolean created =
            isAllowed(() -> cluster.admin().resource(fresh.build()).dryRun().create());
        assertThat(isAllowed(() -> annotate(key, key, size)))
            .as("%s: %s", key, size)
            .isEqualTo(created);
        verdicts.add(created);
      }
    }
    assertThat(verdicts).hasSize(2);
  }

  private static boolean isAllowed(Runnable write) {
    try {
      write.run();
      return true;
    } catch (KubernetesClientException e) {
      assertThat(e).hasMessageContaining("must be");
      return false;
    }
  }

  /** Earlier charts send edits of a share there, and the image can be newer than the chart. */
  @Test
  void theRouteForEditsOfAShareStillAnswers() {
    cluster.start().add(pod("p").fraction("0.5")).awaitWaiting("p", "Capacity");
    var configurations =
        cluster.admin().admissionRegistration().v1().validatingWebhookConfigurations();
    ValidatingWebhook current = configurations.withName("berth").get().getWebhooks().get(0);
    var earlier =
        configurations.resource(
            new ValidatingWebhookConfigurationBuilder()
                .withNewMetadata()
                .withName("earlier-chart")
                .endMetadata()
                .addNewWebhookLike(current)
                .withName("sharing.berth.dev")
                .withFailurePolicy("Fail")
                .withMatchConditions(List.of())
                .withNewNamespaceSelector()
                .addToMatchLabels("kubernetes.io/metadata.name", cluster.namespace())
                .endNamespaceSelector()
                .editClientConfig()
                .withUrl(
                    current
                        .getClientConfig()
                        .getUrl()
                        .replaceFirst("/validate/.*", "/validate/pods"))
                .endClientConfig()
                .withRules(
                    new RuleWithOperationsBuilder()
                        .withApiGroups("")
                        .withApiVersions("v1")
                        .withOperations("UPDATE")
                        .withResources("pods")
                        .build())
                .endWebhook()
                .build());
    earlier.create();
    try {
      cluster.stop();
      eventually(
          () ->
              assertThatThrownBy(() -> setFraction("p", "0.4"))
                  .hasMessageContaining("sharing.berth.dev"));
      cluster.start();
      setFraction("p", "0.3");
      assertThat(cluster.podNamed("p").get().getMetadata().getAnnotations())
          .containsEntry("gpu-fraction", "0.3");
    } finally {
      earlier.delete();
    }
  }

  @Test
  void whileBerthIsDownOnlyTenantsGpuPodsAreRefused() {
    cluster.add(node("a", 2)).add(pod("web"), pod("driver-check").gpus(1).in("kube-system"));
    try {
      cluster.awaitRunning("web");
      assertThat(cluster.get(pod("driver-check").in("kube-system")).getSpec().getSchedulingGates())
          .isEmpty();
      assertThatThrownBy(() -> cluster.add(pod("gpu").gpus(1)))
          .hasMessageContaining("gate.berth.dev");
    } finally {
      cluster.admin().pods().inNamespace("kube-system").withGracePeriod(0).delete();
    }
  }

  private void setFraction(String pod, String fraction) {
    annotate(pod, "gpu-fraction", fraction);
  }

  private void annotate(String pod, String key, String value) {
    cluster
        .podNamed(pod)
        .patch(
            PatchContext.of(PatchType.JSON_MERGE),
            JsonObject.of("metadata", JsonObject.of("annotations", JsonObject.of(key, value)))
                .encode());
  }

  @Test
  void aBodyPastTheLimitIsRefusedBeforeItIsSent() throws GeneralSecurityException, IOException {
    cluster.start();
    Sandbox sandbox = SharedSandbox.get();
    SSLContext tls = SSLContext.getInstance("TLS");
    tls.init(
        null,
        SSLUtils.trustManagers(null, sandbox.webhookCert().toString(), false, null, null),
        null);
    try (Socket socket = tls.getSocketFactory().createSocket("127.0.0.1", sandbox.webhookPort())) {
      socket.setSoTimeout(60_000);
      socket
          .getOutputStream()
          .write(
              "POST /mutate/pods HTTP/1.1\r\nHost: berth\r\nContent-Length: 7340033\r\n\r\n"
                  .getBytes(StandardCharsets.UTF_8));
      assertThat(new String(socket.getInputStream().readNBytes(12), StandardCharsets.UTF_8))
          .isEqualTo("HTTP/1.1 413");
    }
  }
}
