package dev.berth.eviction;

import static java.util.Objects.requireNonNull;

import dev.berth.bus.Addresses;
import dev.berth.bus.Bus;
import dev.berth.bus.Lane;
import dev.berth.config.Settings;
import dev.berth.core.commands.Command;
import dev.berth.core.model.Ref;
import dev.berth.kube.client.KubeApi;
import dev.berth.kube.client.Transport;
import io.micrometer.core.instrument.MeterRegistry;
import io.vertx.core.Future;
import io.vertx.core.VerticleBase;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Ends users' pods. Those that are stuck go one at a time in each namespace, since two pods of one
 * Job could together exceed its limit. The victims of preemptions go at once.
 */
public final class EvictionVerticle extends VerticleBase {
  private static final Logger LOG = LoggerFactory.getLogger(EvictionVerticle.class);

  private final Bus bus;
  private final Transport transport;
  private final Settings settings;
  private final MeterRegistry meters;
  private final Set<String> queued = new HashSet<>();
  private final Map<String, Lane> lanes = new HashMap<>();
  private long opened;

  public EvictionVerticle(Bus bus, Transport transport, Settings settings, MeterRegistry meters) {
    this.settings = settings;
    this.meters = meters;
    this.bus = bus;
    this.transport = transport;
  }

  @Override
  public Future<?> start() {
    Evictions evictions = new Evictions(bus, KubeApi.background(transport, context, 1));

    bus.listen(Addresses.EVICTION, batch -> batch.forEach(evict -> queue(evictions, evict)));
    KubeApi urgent = KubeApi.urgent(transport, context, settings.api().maxInFlight());
    Victims victims = new Victims(bus, urgent, settings.fairness().maxGrace(), meters);
    PreemptionWriter writer = new PreemptionWriter(urgent, victims);
    bus.listen(
        Addresses.PREEMPTION,
        batch ->
            batch.forEach(
                command ->
                    (command instanceof Command.WritePreemption write
                            ? writer.write(write)
                            : victims.end((Command.EndVictims) command))
                        .subscribe()
                        .with(outcome -> bus.send(Addresses.OUTCOMES, outcome))));
    return Future.succeededFuture();
  }

  /** Placement asks again while the grounds last, so a failure needs no retry here. */
  private void queue(Evictions evictions, Command.Evict evict) {
    Ref subject = evict.subject();
    if (queued.add(subject.uid())) {
      lanes
          .computeIfAbsent(subject.namespace(), this::open)
          .run(() -> evictions.evict(evict))
          .eventually(() -> queued.remove(subject.uid()))
          .subscribe()
          .with(
              nothing -> {},
              failure ->
                  LOG.warn(
                      "Not deleting {} {} yet: {}",
                      subject.kind().noun(),
                      subject,
                      failure.getMessage()));
    }
  }

  private Lane open(String namespace) {
    return new Lane(
        bus, "eviction.steps." + opened++, () -> requireNonNull(lanes.remove(namespace)).close());
  }
}
