package dev.berth.testing;

import io.fabric8.kubernetes.client.Config;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpServerOptions;
import io.vertx.core.http.HttpServerRequest;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.regex.Pattern;

/** Stands between a client and a sandbox's API server, records the calls and spoils chosen ones. */
public final class FaultProxy implements AutoCloseable {

  /**
   * One request.
   *
   * @param path without the query
   * @param status 0 until there is one. For a lost reply it is what the API server said, and for an
   *     expired watch it is 410.
   */
  public record Call(String method, String path, String query, String body, int status) {
    private static final Pattern COLLECTION =
        Pattern.compile("/(api|apis/[^/]+)/[^/]+(/namespaces/[^/]+)?/[^/]+");

    public boolean isWatch() {
      return parameter("watch").isPresent();
    }

    public boolean isList() {
      return method.equals("GET") && !isWatch() && COLLECTION.matcher(path).matches();
    }

    Optional<String> parameter(String name) {
      return Arrays.stream(query.split("&"))
          .filter(pair -> pair.startsWith(name + "="))
          .map(pair -> pair.substring(name.length() + 1))
          .filter(value -> !value.isEmpty())
          .findFirst();
    }

    private Call withStatus(int code) {
      return new Call(method, path, query, body, code);
    }
  }

  private record Rule(Predicate<Call> match, Fault fault, AtomicInteger left) {}

  private final Vertx vertx = Vertx.vertx(new VertxOptions().setEventLoopPoolSize(1));
  private final Context loop = vertx.getOrCreateContext();
  private final FaultWatches watches = new FaultWatches();
  private final List<Call> calls = new ArrayList<>();
  private final List<Rule> rules = new ArrayList<>();
  private boolean recording = true;
  private final FaultRelay relay;
  private final Path kubeconfig;

  /** Starts a proxy for one of a sandbox's kubeconfigs. */
  public static FaultProxy start(Path kubeconfig) {
    try {
      return new FaultProxy(Files.readString(kubeconfig));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private FaultProxy(String original) throws IOException {
    relay = new FaultRelay(vertx, Config.fromKubeconfig(original), watches);
    int port =
        vertx
            .createHttpServer(new HttpServerOptions().setHttp2ClearTextEnabled(false))
            .requestHandler(this::receive)
            .listen(0, "127.0.0.1")
            .await()
            .actualPort();
    kubeconfig =
        Files.writeString(
            Files.createTempFile("fault-proxy", ".kubeconfig"),
            original.replaceFirst("server: .*", "server: http://127.0.0.1:" + port));
  }

  /** The same credentials, through the proxy. It speaks plain HTTP, on which kubectl sends none. */
  public Path kubeconfig() {
    return kubeconfig;
  }

  /** Keeps no record of calls, for a run that makes too many. */
  public FaultProxy unrecorded() {
    tell(() -> recording = false);
    return this;
  }

  /** Every call so far, in order of arrival. */
  public List<Call> calls() {
    return ask(() -> List.copyOf(calls));
  }

  /** Spoils the next {@code times} calls that match. Of several rules, the oldest applies. */
  public void on(Predicate<Call> match, Fault fault, int times) {
    tell(() -> rules.add(new Rule(match, fault, new AtomicInteger(times))));
  }

  /** Removes every rule and releases the calls that are held. The record of calls stays. */
  public void clear() {
    tell(
        () -> {
          for (Rule rule : rules) {
            if (rule.fault() instanceof Fault.Hold hold) {
              hold.release();
            }
          }
          rules.clear();
        });
  }

  /** Keeps watch events back, in order, while all other calls go on. */
  public void pauseWatches() {
    tell(watches::pause);
  }

  public void resumeWatches() {
    tell(watches::resume);
  }

  /** Closes the watches, and answers new watches and lists with 503. */
  public void cutWatches() {
    tell(watches::cut);
  }

  /** Ends a cut. A watch that resumes from before it is told 410, so its informer lists again. */
  public void restoreWatches() {
    tell(watches::restore);
  }

  private void receive(HttpServerRequest request) {
    if (FaultRelay.isWebSocket(request)) {
      // A request that has been read to its end can no longer be upgraded.
      request.pause();
      handle(request, "");
    } else {
      request.body().map(Buffer::toString).onSuccess(body -> handle(request, body));
    }
  }

  private void handle(HttpServerRequest request, String body) {
    String query = Objects.requireNonNullElse(request.query(), "");
    Call call = new Call(request.method().name(), request.path(), query, body, 0);
    Future<Integer> answered = answer(request, call).onFailure(e -> request.connection().close());
    if (recording) {
      int index = calls.size();
      calls.add(call);
      answered.onSuccess(status -> calls.set(index, call.withStatus(status)));
    }
  }

  private Future<Integer> answer(HttpServerRequest request, Call call) {
    if (watches.refuses(call)) {
      return relay.refuse(request, 503);
    }
    Fault fault = faultFor(call).orElse(null);
    if (fault instanceof Fault.Status status) {
      return relay.refuse(request, status.code());
    }
    if (fault instanceof Fault.LoseReply) {
      return relay.forwardAndLoseReply(request, call);
    }
    if (fault instanceof Fault.Hold hold) {
      return Future.fromCompletionStage(hold.take(call), vertx.getOrCreateContext())
          .compose(go -> go ? relay.forward(request, call) : Future.failedFuture("dropped"));
    }
    return relay.forward(request, call);
  }

  private Optional<Fault> faultFor(Call call) {
    for (Rule rule : rules) {
      if (rule.left().get() > 0 && rule.match().test(call)) {
        rule.left().decrementAndGet();
        return Optional.of(rule.fault());
      }
    }
    return Optional.empty();
  }

  /** There is one event loop, and it owns all state. */
  private <T> T ask(Supplier<T> question) {
    return CompletableFuture.supplyAsync(question, task -> loop.runOnContext(v -> task.run()))
        .join();
  }

  private void tell(Runnable change) {
    CompletableFuture.runAsync(change, task -> loop.runOnContext(v -> task.run())).join();
  }

  @Override
  public void close() {
    vertx.close().await();
    try {
      Files.deleteIfExists(kubeconfig);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
