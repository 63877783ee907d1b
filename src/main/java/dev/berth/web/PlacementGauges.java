package dev.berth.web;

import static java.util.Objects.requireNonNull;

import dev.berth.core.placement.Reason;
import dev.berth.core.placement.Summary;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.function.Supplier;

/** Gauges of placement's state, as of the latest scrape. */
final class PlacementGauges {
  private final AtomicReference<Summary> latest = new AtomicReference<>(new Summary(Map.of(), 0));

  PlacementGauges(MeterRegistry meters) {
    for (Reason reason : Reason.values()) {
      gauge(
              "berth.waiters",
              "Objects that wait, by the reason that they show",
              summary -> summary.waitingByReason().getOrDefault(reason.label(), 0L))
          .tag("reason", reason.label())
          .register(meters);
    }
    gauge(
            "berth.placements.in.flight",
            "Decisions being carried out or undone",
            Summary::attemptsInFlight)
        .register(meters);
  }

  void update(Summary summary) {
    latest.set(summary);
  }

  private Gauge.Builder<Supplier<Number>> gauge(
      String name, String description, Function<Summary, Number> value) {
    return Gauge.builder(name, () -> value.apply(requireNonNull(latest.get())))
        .description(description);
  }
}
