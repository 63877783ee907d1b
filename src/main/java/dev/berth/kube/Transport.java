package dev.berth.kube;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.http.HttpRequest;
import io.fabric8.kubernetes.client.http.HttpResponse;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Sends calls with fabric8's TLS and credentials. It is shared, and safe to use from any thread.
 */
public final class Transport implements AutoCloseable {
  private static final int MAX_RETRY_AFTER_SECONDS = 60;

  private final KubernetesClient client;
  private final String server;
  private final Duration timeout;
  private final MeterRegistry meters;
  private final AtomicInteger urgentCalls = new AtomicInteger();

  /** Sending can block while a credential plugin runs, so it never happens on an event loop. */
  private final ExecutorService senders =
      Executors.newFixedThreadPool(
          2,
          task -> {
            Thread thread = new Thread(task, "berth-api");
            thread.setDaemon(true);
            return thread;
          });

  public Transport(KubernetesClient client, Duration timeout, MeterRegistry meters) {
    this.client = client;
    this.server = client.getMasterUrl().toString().replaceFirst("/$", "");
    this.timeout = timeout;
    this.meters = meters;
  }

  /** Never fails: what went wrong is in the reply. */
  public CompletableFuture<Reply> send(Call call) {
    return CompletableFuture.completedFuture(call)
        .thenComposeAsync(c -> client.getHttpClient().sendAsync(request(c), String.class), senders)
        // The client's own timeout ends with the headers; a body can stall too.
        .orTimeout(timeout.multipliedBy(2).toMillis(), TimeUnit.MILLISECONDS)
        .handle((response, failure) -> failure == null ? reply(response) : noReply(failure))
        .thenApply(reply -> count(call, reply));
  }

  /** The number of calls that pods are waiting on, from every verticle. */
  AtomicInteger urgentCalls() {
    return urgentCalls;
  }

  @Override
  public void close() {
    senders.shutdownNow();
  }

  private HttpRequest request(Call call) {
    HttpRequest.Builder request =
        client
            .getHttpClient()
            .newHttpRequestBuilder()
            .uri(server + call.path())
            .header("Accept", "application/json")
            .timeout(timeout.toMillis(), TimeUnit.MILLISECONDS);
    return (call.body() == null
            ? request
            : request.method(call.method(), call.contentType(), call.body()))
        .build();
  }

  private Reply count(Call call, Reply reply) {
    String code = reply.code() == 0 ? "none" : Integer.toString(reply.code());
    meters.counter("berth.api.requests", "verb", call.method(), "code", code).increment();
    return reply;
  }

  private static Reply reply(HttpResponse<String> response) {
    String header = response.header("Retry-After");
    int seconds = header != null && header.matches("\\d{1,6}") ? Integer.parseInt(header) : 0;
    return new Reply(
        response.code(),
        requireNonNullElse(response.body(), ""),
        Duration.ofSeconds(Math.min(seconds, MAX_RETRY_AFTER_SECONDS)));
  }

  private static Reply noReply(Throwable failure) {
    Throwable root = failure;
    while (root.getCause() != null) {
      root = root.getCause();
    }
    String cause =
        root instanceof TimeoutException
            ? "timed out"
            : requireNonNullElse(root.getMessage(), root.toString());
    return new Reply(0, "no answer from the API server: " + cause, Duration.ZERO);
  }
}
