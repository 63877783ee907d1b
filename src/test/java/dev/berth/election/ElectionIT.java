package dev.berth.election;

import static dev.berth.testing.TestCluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.bus.Addresses;
import dev.berth.bus.Bus;
import dev.berth.config.Settings;
import dev.berth.core.model.Key;
import dev.berth.core.model.cluster.LeaseFact;
import dev.berth.kube.calls.Leases;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.Transport;
import dev.berth.testing.SharedSandbox;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import io.vertx.core.json.JsonObject;
import io.vertx.junit5.VertxExtension;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** The election alone. The test plays the watch, and decides when a term's work has stopped. */
@ExtendWith(VertxExtension.class)
class ElectionIT implements ElectionVerticle.Office {
  private static final Key KEY = new Key("default", "election-test");

  private final List<String> steps = new CopyOnWriteArrayList<>();
  private final Promise<Void> stopped = Promise.promise();

  @Override
  public Future<?> take(Term term) {
    steps.add("take");
    return Future.succeededFuture();
  }

  @Override
  public Future<?> leave() {
    steps.add("leave");
    return stopped.future();
  }

  /** With two terms' verticles on the bus, half of all commands would go to the dead ones. */
  @Test
  void aLeaseThatComesFreeWhileATermIsStoppingStartsOneNewTerm(Vertx vertx) {
    Bus bus = new Bus(vertx);
    try (Transport api = transport()) {
      String election =
          vertx
              .deployVerticle(
                  new ElectionVerticle(bus, api, KEY, Duration.ofSeconds(12), "me", this))
              .await();
      bus.send(Addresses.LEASE, Optional.empty());
      eventually(() -> assertThat(steps).containsExactly("take"));

      JsonObject free = JsonObject.of("spec", JsonObject.of("holderIdentity", ""));
      LeaseFact freed = lease(api, Call.mergePatch(Leases.get(KEY).path(), free));
      bus.send(Addresses.LEASE, Optional.of(freed));
      bus.send(Addresses.LEASE, Optional.of(freed));
      eventually(() -> assertThat(steps).contains("leave"));
      stopped.complete();

      Set<String> versions = new HashSet<>(Set.of(freed.version()));
      eventually(
          () -> {
            versions.add(lease(api, Leases.get(KEY)).version());
            assertThat(versions).as("it is taken, and renewed").hasSizeGreaterThan(3);
          });
      assertThat(steps).containsExactly("take", "leave", "take");
      assertThat(lease(api, Leases.get(KEY)).term()).isEqualTo(freed.term() + 1);
      vertx.undeploy(election).await();
    }
  }

  /** The reply to the write that wins the Lease can come later than the Lease allows. */
  @Test
  void aTermThatIsOverWhenItIsWonIsStillTakenBeforeItIsLeft(Vertx vertx) {
    Bus bus = new Bus(vertx);
    stopped.complete();
    try (Transport api = transport()) {
      String election =
          vertx
              .deployVerticle(
                  new ElectionVerticle(
                      bus,
                      api,
                      new Key("default", "election-late"),
                      Duration.ofNanos(3),
                      "me",
                      this))
              .await();
      bus.send(Addresses.LEASE, Optional.empty());
      eventually(() -> assertThat(steps).hasSizeGreaterThan(3));
      vertx.undeploy(election).await();
    }
    assertThat(steps).startsWith("take", "leave", "take", "leave");
  }

  private static Transport transport() {
    return new Transport(
        SharedSandbox.get().admin(),
        Settings.load(null, List.of()).api(),
        new SimpleMeterRegistry());
  }

  private static LeaseFact lease(Transport api, Call call) {
    return Leases.read(
        api.send(call).join().orFail("reach the Lease").as(GenericKubernetesResource.class));
  }
}
