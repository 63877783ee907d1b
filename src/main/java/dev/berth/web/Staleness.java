package dev.berth.web;

import dev.berth.bus.Addresses;
import dev.berth.bus.Bus;
import dev.berth.bus.WatchProblem;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.KubeApi;
import io.vertx.core.Future;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;

/**
 * Says why what Berth knows may be out of date. A frozen API server leaves its watches open, so it
 * is asked while somebody is looking.
 */
final class Staleness {
  private static final Duration PATIENCE = Duration.ofSeconds(30);
  private static final Duration ASK_EVERY = Duration.ofSeconds(2);
  private static final Duration TOO_LONG = Duration.ofSeconds(4);

  private final Bus bus;
  private final KubeApi api;
  private Instant askedAt = Instant.EPOCH;
  private boolean asking;
  private boolean failed;

  Staleness(Bus bus, KubeApi api) {
    this.bus = bus;
    this.api = api;
  }

  Future<List<String>> problems() {
    if (!asking && askedAt.plus(ASK_EVERY).isBefore(Instant.now())) {
      asking = true;
      askedAt = Instant.now();
      // A list with no resourceVersion needs etcd too.
      api.send(Call.getMetadata(ApiType.NAMESPACE.collection("")).with("limit", "1"))
          .subscribe()
          .with(
              reply -> {
                asking = false;
                failed = reply.retriable();
              });
    }
    boolean silent = failed || (asking && askedAt.plus(TOO_LONG).isBefore(Instant.now()));
    return bus.ask(Addresses.WATCH_PROBLEMS, true, PATIENCE)
        .map(
            problems ->
                Stream.concat(
                        Stream.of("the API server does not answer").filter(any -> silent),
                        problems.stream().map(WatchProblem::message))
                    .toList());
  }
}
