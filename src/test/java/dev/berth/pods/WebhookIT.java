package dev.berth.pods;

import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.sandbox.Sandbox;
import dev.berth.testing.SharedSandbox;
import dev.berth.testing.TestCluster;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import io.fabric8.kubernetes.client.internal.SSLUtils;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.util.List;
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
