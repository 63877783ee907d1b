package dev.berth.kube.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.berth.config.Settings;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.http.HttpRequest;
import io.fabric8.kubernetes.client.http.HttpResponse;
import io.fabric8.kubernetes.client.http.WebSocket;
import io.fabric8.kubernetes.client.http.WebSocketHandshakeException;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.URI;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.zip.GZIPInputStream;
import tools.jackson.core.JacksonException;

/**
 * Sends calls with fabric8's TLS and credentials. It is shared, and safe to use from any thread.
 */
public final class Transport implements AutoCloseable {
  private static final int MAX_RETRY_AFTER_SECONDS = 60;

  /** The API server itself gives a page one minute. */
  private static final Duration LONGEST_LIST = Duration.ofMinutes(2);

  /**
   * A list of pods is then under a tenth of its size. The API server compresses only large replies.
   */
  private static final String GZIP = "gzip";

  private static final int GZIP_BUFFER = 8192;

  private final KubernetesClient client;
  private final String server;
  private final Duration timeout;
  private final MeterRegistry meters;
  private final AtomicInteger urgentCalls;
  private final Throttle throttle;

  /** Sending can block while a credential plugin runs, so it never happens on an event loop. */
  private final ExecutorService senders;

  private final BooleanSupplier live;
  private final int term;
  private final Map<Object, CompletableFuture<Reply>> inFlight = new ConcurrentHashMap<>();

  public Transport(KubernetesClient client, Settings.Api limits, MeterRegistry meters) {
    this.client = client;
    this.server = client.getMasterUrl().toString().replaceFirst("/$", "");
    this.timeout = limits.timeout();
    this.meters = meters;
    urgentCalls = new AtomicInteger();
    throttle = new Throttle(limits.qps(), limits.burst());
    senders =
        Executors.newFixedThreadPool(
            2,
            task -> {
              Thread thread = new Thread(task, "berth-api");
              thread.setDaemon(true);
              return thread;
            });
    live = () -> true;
    term = 0;
  }

  private Transport(Transport shared, BooleanSupplier live, int term) {
    client = shared.client;
    server = shared.server;
    timeout = shared.timeout;
    meters = shared.meters;
    urgentCalls = new AtomicInteger();
    throttle = shared.throttle;
    senders = shared.senders;
    this.live = live;
    this.term = term;
  }

  /** For one term of a leader. Once that is over, its calls are neither sent nor answered. */
  public Transport during(BooleanSupplier termLives, int number) {
    return new Transport(this, termLives, number);
  }

  /** Never fails: what went wrong is in the reply. */
  public CompletableFuture<Reply> send(Call call) {
    long delay = throttle.delay(call, System.nanoTime());
    Executor when =
        delay == 0
            ? senders
            : CompletableFuture.delayedExecutor(delay, TimeUnit.NANOSECONDS, senders);
    return CompletableFuture.completedFuture(call)
        .thenComposeAsync(
            due -> live.getAsBoolean() ? sendNow(due) : new CompletableFuture<Reply>(), when)
        .thenCompose(
            reply ->
                live.getAsBoolean()
                    ? CompletableFuture.completedFuture(reply)
                    : new CompletableFuture<Reply>());
  }

  /**
   * Hands the body of a success to a reader as it arrives. It blocks, and never fails: what went
   * wrong is in the reply.
   */
  public Reply stream(Call call, Consumer<InputStream> reader) {
    try {
      HttpResponse<InputStream> response =
          client
              .getHttpClient()
              .sendAsync(request(call).header("Accept-Encoding", GZIP).build(), InputStream.class)
              .join();
      try (InputStream body = response.body()) {
        // The client's own timeout ends with the headers.
        CompletableFuture<Boolean> read =
            new CompletableFuture<Boolean>()
                .completeOnTimeout(false, LONGEST_LIST.toSeconds(), TimeUnit.SECONDS);
        var unused = read.thenAccept(inTime -> abandon(body));
        try {
          InputStream plain =
              GZIP.equals(response.header("Content-Encoding"))
                  ? new GZIPInputStream(body, GZIP_BUFFER)
                  : body;
          if (!response.isSuccessful()) {
            return new Reply(
                response.code(), new String(plain.readAllBytes(), UTF_8), retryAfter(response));
          }
          try (plain) {
            reader.accept(plain);
          }
          return new Reply(response.code(), "", Duration.ZERO);
        } finally {
          read.complete(true);
        }
      }
    } catch (IOException | JacksonException | CompletionException | KubernetesClientException e) {
      return noReply(e);
    }
  }

  private static void abandon(InputStream body) {
    try {
      body.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Opens a watch. If the server refuses, the reply says why, and the listener hears nothing. */
  public CompletableFuture<Reply> watch(Call call, WebSocket.Listener listener) {
    return CompletableFuture.completedFuture(call)
        .thenComposeAsync(
            each ->
                client
                    .getHttpClient()
                    .newWebSocketBuilder()
                    .uri(URI.create(server + each.path()))
                    .header("Origin", server)
                    .connectTimeout(timeout.toMillis(), TimeUnit.MILLISECONDS)
                    .buildAsync(listener),
            senders)
        .handle(
            (socket, failure) ->
                failure == null ? new Reply(200, "", Duration.ZERO) : refusal(failure));
  }

  private static Reply refusal(Throwable failure) {
    return failure.getCause() instanceof WebSocketHandshakeException refused
        ? new Reply(
            refused.getResponse().code(),
            "the API server refused the watch",
            retryAfter(refused.getResponse()))
        : noReply(failure);
  }

  /** Completes when the calls that have been sent so far are answered. */
  public CompletableFuture<Boolean> idle() {
    return CompletableFuture.allOf(inFlight.values().toArray(CompletableFuture<?>[]::new))
        .thenApply(nothing -> true);
  }

  private CompletableFuture<Reply> sendNow(Call call) {
    CompletableFuture<Reply> answered =
        CompletableFuture.completedFuture(call)
            .thenCompose(
                each -> client.getHttpClient().sendAsync(request(each).build(), String.class))
            // The client's own timeout ends with the headers; a body can stall too.
            .orTimeout(timeout.multipliedBy(2).toMillis(), TimeUnit.MILLISECONDS)
            .handle(
                (response, failure) ->
                    count(call, failure == null ? reply(response) : noReply(failure)));
    Object token = new Object();
    inFlight.put(token, answered);
    return answered.whenComplete((reply, never) -> inFlight.remove(token));
  }

  public int term() {
    return term;
  }

  /** The number of calls that pods are waiting on, from every verticle. */
  AtomicInteger urgentCalls() {
    return urgentCalls;
  }

  @Override
  public void close() {
    senders.shutdownNow();
  }

  private HttpRequest.Builder request(Call call) {
    HttpRequest.Builder request =
        client
            .getHttpClient()
            .newHttpRequestBuilder()
            .uri(server + call.path())
            .header("Accept", call.accept())
            .timeout(timeout.toMillis(), TimeUnit.MILLISECONDS);
    return call.body() == null
        ? request
        : request.method(call.method(), call.contentType(), call.body());
  }

  private Reply count(Call call, Reply reply) {
    String code = reply.code() == 0 ? "none" : Integer.toString(reply.code());
    Counter.builder("berth.api.requests")
        .description("Calls to the API server, other than watches and their lists")
        .tags("verb", call.method(), "code", code)
        .register(meters)
        .increment();
    return reply;
  }

  private static Reply reply(HttpResponse<String> response) {
    return new Reply(
        response.code(), requireNonNullElse(response.body(), ""), retryAfter(response));
  }

  private static Duration retryAfter(HttpResponse<?> response) {
    String header = response.header("Retry-After");
    int seconds = header != null && header.matches("\\d{1,6}") ? Integer.parseInt(header) : 0;
    return Duration.ofSeconds(Math.min(seconds, MAX_RETRY_AFTER_SECONDS));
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
