package dev.berth.web;

import static java.util.Objects.requireNonNull;

import dev.berth.core.facts.Reason;
import dev.berth.core.placement.Summary;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.MultiGauge;
import io.micrometer.core.instrument.Tags;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;

/** Gauges of placement's state, as of the latest scrape. */
final class PlacementGauges {
  private final AtomicReference<Summary> latest =
      new AtomicReference<>(new Summary(Map.of(), 0, 0, Map.of()));

  private final Map<MultiGauge, ToLongFunction<Summary.ClassUnits>> byClass = new LinkedHashMap<>();

  PlacementGauges(MeterRegistry meters) {
    perClass(
        meters, "capacity", "GPUs on the nodes that serve a class", Summary.ClassUnits::capacity);
    perClass(meters, "bound", "GPUs that claims hold", Summary.ClassUnits::bound);
    perClass(meters, "lost", "GPUs of lost claims", Summary.ClassUnits::lost);
    perClass(meters, "waiting", "GPUs of pending and lost claims", Summary.ClassUnits::waiting);
    for (Reason reason : Reason.values()) {
      gauge(
              "berth.waiters",
              "Objects that wait, by the reason that they show",
              summary -> summary.waitingByReason().getOrDefault(reason.label(), 0L))
          .tag("reason", reason.label())
          .register(meters);
    }
    gauge(
            "berth.bind.requests.open",
            "BindRequests that are not settled",
            Summary::openBindRequests)
        .register(meters);
    gauge(
            "berth.placements.in.flight",
            "Decisions being carried out or undone",
            Summary::attemptsInFlight)
        .register(meters);
  }

  void update(Summary summary) {
    latest.set(summary);
    byClass.forEach(
        (gauge, units) ->
            gauge.register(
                summary.classes().entrySet().stream()
                    .map(
                        each ->
                            MultiGauge.Row.of(
                                Tags.of("class", each.getKey()),
                                units.applyAsLong(each.getValue())))
                    .toList(),
                true));
  }

  private void perClass(
      MeterRegistry meters,
      String name,
      String description,
      ToLongFunction<Summary.ClassUnits> units) {
    byClass.put(
        MultiGauge.builder("berth.gpu.class." + name + ".units")
            .description(description)
            .register(meters),
        units);
  }

  private Gauge.Builder<Supplier<Number>> gauge(
      String name, String description, Function<Summary, Number> value) {
    return Gauge.builder(name, () -> value.apply(requireNonNull(latest.get())))
        .description(description);
  }
}
