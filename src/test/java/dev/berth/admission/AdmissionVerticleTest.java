package dev.berth.admission;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.bus.Addresses;
import dev.berth.bus.Bus;
import dev.berth.config.Settings;
import dev.berth.kube.calls.Webhooks;
import dev.berth.kube.client.SelfSigned;
import dev.berth.testing.OwnSandbox;
import dev.berth.testing.TestCluster;
import io.vertx.core.Vertx;
import io.vertx.core.net.NetClient;
import io.vertx.core.net.NetClientOptions;
import io.vertx.junit5.VertxExtension;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import javax.net.ssl.SSLSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(VertxExtension.class)
class AdmissionVerticleTest {
  @Test
  void aCertificateFromTheSecretIsServedWithTheCheapestCipherFirst(Vertx vertx) {
    Bus bus = new Bus(vertx);
    int port = OwnSandbox.freePort();
    Settings settings =
        Settings.load(null, List.of("admission.host=127.0.0.1", "admission.port=" + port));
    vertx.deployVerticle(new AdmissionVerticle(bus, context -> null, settings)).await();

    bus.send(
        Addresses.CERTIFICATE,
        SelfSigned.make("second", Webhooks.HOST, Instant.now(), Duration.ofDays(1)));

    NetClient client =
        vertx.createNetClient(
            new NetClientOptions()
                .setSsl(true)
                .setTrustAll(true)
                .setHostnameVerificationAlgorithm(""));
    TestCluster.eventually(
        () -> {
          SSLSession session = client.connect(port, "127.0.0.1").await().sslSession();
          assertThat(session.getPeerPrincipal().getName()).isEqualTo("CN=second");
          assertThat(session.getCipherSuite()).isEqualTo("TLS_CHACHA20_POLY1305_SHA256");
        });
  }
}
