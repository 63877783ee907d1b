package dev.berth.placement;

import static java.util.Objects.requireNonNull;

import dev.berth.core.fairness.DailyUsage;
import dev.berth.core.ledger.Budgets;
import dev.berth.core.model.Sums;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;

/** Counts the GPU-seconds that each tenant is charged, per class. Only the leader counts. */
final class Showback {
  /** Past this many series, further tenants are counted under one name. */
  private static final int MAX_SERIES = 5000;

  private record Rate(double secondsSoFar, long milli, long since) {
    double at(long now) {
      return secondsSoFar + (double) milli / 1000 * (double) (now - since) / 1e9;
    }
  }

  private final MeterRegistry meters;
  private final Map<List<String>, AtomicReference<Rate>> series = new HashMap<>();
  private final Map<String, Map<String, Long>> counted = new HashMap<>();

  /** Which series each tenant's classes were given. */
  private final Map<List<String>, List<String>> seriesOf = new HashMap<>();

  Showback(MeterRegistry meters) {
    this.meters = meters;
  }

  /** Takes in the tenants whose charges have changed. */
  void update(Budgets budgets, List<String> changed) {
    changed.forEach(tenant -> set(tenant, DailyUsage.byClass(budgets.charged(tenant))));
  }

  void stop() {
    List.copyOf(counted.keySet()).forEach(tenant -> set(tenant, Map.of()));
  }

  private void set(String tenant, Map<String, Long> now) {
    Map<String, Long> change = new HashMap<>(now);
    counted.getOrDefault(tenant, Map.of()).forEach((name, milli) -> Sums.add(change, name, -milli));
    counted.compute(tenant, (same, old) -> now.isEmpty() ? null : now);
    change.forEach(
        (name, milli) -> {
          List<String> own = List.of(tenant, name);
          List<String> labels =
              seriesOf.computeIfAbsent(
                  own,
                  unused ->
                      series.containsKey(own) || series.size() < MAX_SERIES
                          ? own
                          : List.of("(other)", name));
          long time = System.nanoTime();
          series
              .computeIfAbsent(labels, this::register)
              .updateAndGet(rate -> new Rate(rate.at(time), rate.milli() + milli, time));
          if (!now.containsKey(name)) {
            seriesOf.remove(own);
          }
        });
  }

  private AtomicReference<Rate> register(List<String> labels) {
    AtomicReference<Rate> rate = new AtomicReference<>(new Rate(0, 0, System.nanoTime()));
    FunctionCounter.builder(
            "berth.gpu.seconds", rate, each -> requireNonNull(each.get()).at(System.nanoTime()))
        .description("GPU-seconds charged to a tenant")
        .tags("tenant", labels.get(0), "class", labels.get(1))
        .register(meters);
    return rate;
  }
}
