package dev.berth.kube.client;

import static org.assertj.core.api.Assertions.assertThat;

import io.vertx.core.http.HttpClientOptions;
import javax.net.ssl.SSLContext;
import org.junit.jupiter.api.Test;

class CiphersTest {
  @Test
  void onlyTheOrderDiffersFromTheJvms() throws Exception {
    assertThat(Ciphers.cheapestFirst(new HttpClientOptions(), false).getEnabledCipherSuites())
        .startsWith("TLS_CHACHA20_POLY1305_SHA256")
        .containsExactlyInAnyOrder(
            SSLContext.getDefault().getDefaultSSLParameters().getCipherSuites());
  }

  @Test
  void withAesInstructionsTheJvmsOrderStays() throws Exception {
    assertThat(Ciphers.cheapestFirst(new HttpClientOptions(), true).getEnabledCipherSuites())
        .containsExactly(SSLContext.getDefault().getDefaultSSLParameters().getCipherSuites());
  }
}
