package dev.berth.kube.client;

import io.fabric8.kubernetes.api.model.NamedContext;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.vertx5.Vertx5HttpClientFactory;
import io.vertx.core.http.HttpVersion;
import io.vertx.core.http.PoolOptions;
import io.vertx.core.http.WebSocketClientOptions;
import io.vertx.ext.web.client.WebClientOptions;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Finds the cluster as kubectl does, and connects to it. */
public final class Connections {
  private static final int CONNECTION_SILENCE_SECONDS = 30;

  private Connections() {}

  /**
   * A client with a Vert.x instance of its own, so that parsing a large list stalls no verticle.
   *
   * @throws IllegalArgumentException if the kubeconfig cannot be used
   */
  public static KubernetesClient open(@Nullable Path kubeconfig, @Nullable String context) {
    return open(kubeconfig, context, Duration.ZERO);
  }

  /**
   * The same for the controller, unless the time is zero: a watch is opened again after that long a
   * silence.
   */
  public static KubernetesClient open(
      @Nullable Path kubeconfig, @Nullable String context, Duration watchSilence) {
    Config config = read(kubeconfig, context);
    // Berth bounds its calls itself, by kind, so that releases never queue behind other writes.
    config.setMaxConcurrentRequests(4096);
    config.setMaxConcurrentRequestsPerHost(4096);
    config.setUserAgent("berth");
    // Hidden retries would repeat a write whose first try took effect.
    config.setRequestRetryBackoffLimit(0);
    config.setWatchReconnectInterval(250);
    return new KubernetesClientBuilder()
        .withConfig(config)
        .withHttpClientFactory(
            new Vertx5HttpClientFactory() {
              @Override
              protected void additionalConfig(
                  WebClientOptions calls, WebSocketClientOptions watches, PoolOptions pool) {
                if (config.getMasterUrl().startsWith("https:")) {
                  Ciphers.cheapestFirst(calls);
                  Ciphers.cheapestFirst(watches);
                  // One connection, so a burst of calls pays for no handshakes. One that has died
                  // is given up.
                  calls
                      .setProtocolVersion(HttpVersion.HTTP_2)
                      .setUseAlpn(true)
                      .setIdleTimeoutUnit(TimeUnit.SECONDS)
                      .setReadIdleTimeout(CONNECTION_SILENCE_SECONDS);
                }
                // A connection that has died on the way looks like a quiet cluster, and Berth would
                // stay ready and blind.
                watches
                    .setIdleTimeoutUnit(TimeUnit.MILLISECONDS)
                    .setReadIdleTimeout((int) Math.min(Integer.MAX_VALUE, watchSilence.toMillis()));
              }
            })
        .build();
  }

  private static Config read(@Nullable Path kubeconfig, @Nullable String context) {
    if (kubeconfig != null && !Files.isRegularFile(kubeconfig)) {
      throw new IllegalArgumentException("kubeconfig " + kubeconfig + ": no such file");
    }
    String source = kubeconfig == null ? "the kubeconfig" : "kubeconfig " + kubeconfig;
    Config config;
    try {
      config =
          CredentialPlugin.configure(files(kubeconfig), context)
              .orElseGet(
                  () ->
                      kubeconfig == null
                          ? Config.autoConfigure(context)
                          : Config.fromKubeconfig(context, kubeconfig.toFile()));
    } catch (ApiException noCredential) {
      throw noCredential;
    } catch (RuntimeException e) {
      String cause = String.valueOf(e.getMessage()).lines().findFirst().orElse("");
      throw new IllegalArgumentException(source + " cannot be read: " + cause, e);
    }
    NamedContext current = config.getCurrentContext();
    // fabric8 falls back to the current context, which may be another cluster.
    if (context != null && (current == null || !context.equals(current.getName()))) {
      throw new IllegalArgumentException(source + " has no context " + context);
    }
    if (current == null
        && (kubeconfig != null || System.getenv("KUBERNETES_SERVICE_HOST") == null)) {
      throw new IllegalArgumentException(
          kubeconfig != null
              ? source + " has no current context"
              : "no cluster found: use --kubeconfig, set KUBECONFIG, or run in a pod");
    }
    return config;
  }

  private static List<File> files(@Nullable Path kubeconfig) {
    return kubeconfig != null
        ? List.of(kubeconfig.toFile())
        : Config.getKubeconfigFilenames().stream()
            .map(File::new)
            .filter(file -> file.isFile() && file.length() > 0)
            .toList();
  }
}
