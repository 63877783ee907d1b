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
   * Offers the JVM's own suites, with ChaCha20 first unless conf/start has turned the optimising
   * compiler on. Only that uses a CPU's AES instructions, and without them AES-GCM costs three
   * times as much.
   */
  public static <T extends TCPSSLOptions> T cheapestFirst(T options) {
    return cheapestFirst(options, Boolean.getBoolean("berth.optimising"));
  }

  static <T extends TCPSSLOptions> T cheapestFirst(T options, boolean usesAesInstructions) {
    try {
      Arrays.stream(SSLContext.getDefault().getDefaultSSLParameters().getCipherSuites())
          .sorted(Comparator.comparing(suite -> usesAesInstructions || !suite.equals(CHEAPEST)))
          .forEachOrdered(options::addEnabledCipherSuite);
      return options;
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException("this JVM cannot set up TLS: " + e.getMessage(), e);
    }
  }
}
