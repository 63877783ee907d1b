package dev.berth.kube.client;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.config.Settings;
import dev.berth.testing.Fault;
import dev.berth.testing.FaultProxy;
import dev.berth.testing.SharedSandbox;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BackOffIT {
  @Test
  void aThrottledCallIsSentOnceAndBringsTheServersPause() {
    try (FaultProxy proxy = FaultProxy.start(SharedSandbox.get().adminKubeconfig());
        KubernetesClient client = Connections.open(proxy.kubeconfig(), null);
        Transport transport =
            new Transport(
                client, Settings.load(null, List.of()).api(), new SimpleMeterRegistry())) {
      proxy.on(call -> true, Fault.status(429), 1);

      Reply reply = transport.send(Call.get("/api/v1/namespaces/default")).join();

      assertThat(reply.retriable()).isTrue();
      assertThat(reply.retryAfter()).isEqualTo(Duration.ofSeconds(1));
      assertThat(proxy.calls()).hasSize(1);
    }
  }

  @ParameterizedTest
  @CsvSource({"1,0,100", "3,0,400", "1,2,2000", "7,2,6400", "1000,0,30000", "1000,60,60000"})
  void thePauseDoublesAndIsNeverShorterThanTheServerAsked(int failures, int asked, long millis) {
    assertThat(KubeApi.pauseMillis(failures, Duration.ofSeconds(asked))).isEqualTo(millis);
  }
}
