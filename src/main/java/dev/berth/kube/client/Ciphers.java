package dev.berth.kube.client;

import io.vertx.core.net.TCPSSLOptions;
import java.security.NoSuchAlgorithmException;
import java.util.Arrays;
import java.util.Comparator;
import javax.net.ssl.SSLContext;

/** The order of TLS cipher suites between Berth and the API server. */
public final class Ciphers {
  private static final String CHEAPEST = "TLS_CHACHA20_POLY1305_SHA256";

  private Ciphers() {}

  /**
   * Offers the JVM's own suites, with ChaCha20 first. Only the optimising compiler uses a CPU's AES
   * instructions, and without them AES-GCM costs three times as much.
   */
  public static <T extends TCPSSLOptions> T cheapestFirst(T options) {
    try {
      Arrays.stream(SSLContext.getDefault().getDefaultSSLParameters().getCipherSuites())
          .sorted(Comparator.comparing(suite -> !suite.equals(CHEAPEST)))
          .forEachOrdered(options::addEnabledCipherSuite);
      return options;
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException("this JVM cannot set up TLS: " + e.getMessage(), e);
    }
  }
}
