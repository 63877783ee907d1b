package dev.berth.web;

import static java.util.Objects.requireNonNull;

import dev.berth.bus.Addresses;
import dev.berth.bus.Bus;
import dev.berth.bus.Traffic;
import dev.berth.core.commands.Command;
import dev.berth.core.commands.Placement;
import dev.berth.kube.client.Backlog;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.vertx.core.Context;
import io.vertx.core.Vertx;
import io.vertx.core.json.JsonObject;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;

/** Recent decisions and actions, and how each verticle is keeping up. */
final class Activity {
  static final String DONE = "Done";
  static final String REFUSED = "Refused";

  private static final int KEPT = 100;
  private static final long PULSE_MILLIS = 1000;

  private record Entry(
      long id, String time, String what, String subject, String detail, String outcome) {}

  private static final class Pulse {
    final AtomicLong lagNanos = new AtomicLong();

    /** When the probe that has yet to run was posted; zero if there is none. */
    final AtomicLong postedAt = new AtomicLong();

    long handled;
    long waitedNanos;
    double latency;

    double lagSeconds() {
      long posted = postedAt.get();
      return (double) Math.max(lagNanos.get(), posted == 0 ? 0 : System.nanoTime() - posted) / 1e9;
    }
  }

  private final Bus bus;
  private final MeterRegistry meters;
  private final BooleanSupplier leading;
  private final boolean observing;
  private final Deque<Entry> entries = new ArrayDeque<>();
  private final Map<String, Pulse> pulses = new TreeMap<>();
  private long lastId;

  Activity(Vertx vertx, Bus bus, MeterRegistry meters, BooleanSupplier leading, boolean observing) {
    this.observing = observing;
    this.bus = bus;
    this.meters = meters;
    this.leading = leading;
    bus.listen(
        Addresses.DECISIONS,
        batch -> batch.subList(Math.max(0, batch.size() - KEPT), batch.size()).forEach(this::note));
    bus.listen(Addresses.OBSERVATIONS, seen -> add(seen.verdict(), seen.subject(), seen.detail()));
    vertx.setPeriodic(1, PULSE_MILLIS, id -> bus.traffic().forEach(this::probe));
  }

  void refused(String route, String user, String why) {
    add(
        route.equals("plan")
            ? "What-if"
            : Character.toUpperCase(route.charAt(0)) + route.substring(1),
        "",
        "asked by " + user + ": " + why,
        REFUSED);
  }

  private void add(String what, Object subject, String detail) {
    add(what, subject, detail, "");
  }

  /** Only what a user has asked for has an outcome. */
  void add(String what, Object subject, String detail, String outcome) {
    entries.push(
        new Entry(++lastId, Instant.now().toString(), what, subject.toString(), detail, outcome));
    if (entries.size() > KEPT) {
      entries.removeLast();
    }
  }

  JsonObject json() {
    List<JsonObject> verticles = new ArrayList<>();
    pulses.forEach(
        (name, pulse) ->
            verticles.add(
                JsonObject.of(
                    "name",
                    name,
                    "queued",
                    depth(requireNonNull(bus.traffic().get(name))),
                    "handled",
                    pulse.handled,
                    "latency",
                    pulse.latency,
                    "lag",
                    pulse.lagSeconds())));
    return JsonObject.of(
        "leading",
        leading.getAsBoolean(),
        "observing",
        observing,
        "verticles",
        verticles,
        "entries",
        entries.stream()
            .map(
                each ->
                    JsonObject.of(
                        "id",
                        each.id(),
                        "time",
                        each.time(),
                        "what",
                        each.what(),
                        "subject",
                        each.subject(),
                        "detail",
                        each.detail(),
                        "outcome",
                        each.outcome()))
            .toList());
  }

  private void note(Command command) {
    if (command instanceof Command.Release release) {
      Placement placed = release.attempt().placement();
      add(
          "Released",
          "pod " + release.attempt().pod().ref(),
          placed.node() == null ? "to its own scheduler" : "to node " + placed.node());
    } else if (command instanceof Command.AssignDomain seat) {
      add("Ungated", "pod " + seat.pod().ref(), "into " + new TreeMap<>(seat.selector()));
    } else if (command instanceof Command.Bind bind) {
      add("Binding", "pod " + bind.request().pod(), "to node " + bind.request().node());
    } else if (command instanceof Command.Evict evict) {
      add("Deleting", evict.subject().kind().noun() + " " + evict.subject(), evict.why());
    } else if (command instanceof Command.EndVictims victims) {
      victims.pods().forEach((pod, cause) -> add("Evicting", "pod " + pod, cause.message()));
    } else if (command instanceof Command.Explain explain
        && explain.newReason()
        && explain.condition() != null) {
      add(
          "Waits",
          explain.subject().kind().noun() + " " + explain.subject(),
          explain.condition().reason() + ": " + explain.condition().message());
    } else if (command instanceof Command.WriteGang write
        && write.record() != null
        && !write.record().sets().isEmpty()
        && (write.base() == null || !write.base().record().sets().equals(write.record().sets()))) {
      add("Placed", "gang " + write.gang(), "in " + write.record().domain());
    } else if (command instanceof Command.WriteClaims claims) {
      claims.writes().stream()
          .filter(
              each ->
                  each.status().phase() != each.base().status().phase()
                      || !Objects.equals(each.status().node(), each.base().status().node()))
          .forEach(
              each ->
                  add(
                      each.status().phase().label(),
                      "claim " + each.base().ref(),
                      each.status().node() == null ? "" : "on node " + each.status().node()));
    }
  }

  private void probe(String name, Traffic traffic) {
    Context context = traffic.context();
    if (context == null) {
      return;
    }
    Pulse pulse = pulses.computeIfAbsent(name, unused -> register(name, traffic));
    long handled = traffic.handled();
    long waited = traffic.waitedNanos();
    pulse.latency =
        handled == pulse.handled
            ? pulse.latency
            : (double) (waited - pulse.waitedNanos) / (double) (handled - pulse.handled) / 1e9;
    pulse.handled = handled;
    pulse.waitedNanos = waited;
    long now = System.nanoTime();
    if (pulse.postedAt.compareAndSet(0, now)) {
      context.runOnContext(
          nothing -> {
            pulse.lagNanos.set(System.nanoTime() - now);
            pulse.postedAt.set(0);
          });
    }
  }

  private Pulse register(String name, Traffic traffic) {
    Pulse pulse = new Pulse();
    Gauge.builder("berth.event.loop.lag.seconds", pulse::lagSeconds)
        .description("How long a task waits for a verticle's event loop")
        .tag("verticle", name)
        .register(meters);
    Gauge.builder("berth.queue.depth", () -> depth(traffic))
        .description("Messages and API calls that a verticle has yet to finish")
        .tag("verticle", name)
        .register(meters);
    return pulse;
  }

  private static long depth(Traffic traffic) {
    Context context = traffic.context();
    return traffic.queued() + (context == null ? 0 : Backlog.read(context));
  }
}
