package dev.berth.core.fairness;

import dev.berth.core.ledger.Budgets;
import dev.berth.core.ledger.Ledger;
import dev.berth.core.ledger.Limits;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Sums;
import dev.berth.core.model.cluster.Allowance;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Counts the GPU-hours of each namespace by class and by day in UTC, until they are taken to be
 * stored.
 */
public final class DailyUsage {
  /** The class of GPUs that have none. */
  public static final String NO_CLASS = "none";

  private static final double MILLI_MILLIS_PER_HOUR = 3_600_000_000d;

  /** One namespace's own use of one class. */
  public record Account(String namespace, String className) {}

  /**
   * What was used between two times.
   *
   * @param parents by namespace, the budgets above it, from the top
   */
  public record Slice(
      Instant from,
      Instant until,
      Map<LocalDate, Map<Account, Double>> hours,
      Map<String, List<String>> parents) {}

  /** What has been charged since a time. */
  private record Rate(String namespace, Map<String, Long> charged, Instant since) {}

  private final Budgets budgets;
  private final Map<String, Rate> rates = new HashMap<>();
  private final Instant began;

  /** What ran when this process began to count. */
  private List<Rate> inherited;

  private Map<LocalDate, Map<Account, Double>> hours = new TreeMap<>();
  private Instant from;

  /** {@code since} says when a ledger entry began to be charged, if that is known. */
  public DailyUsage(Ledger ledger, Instant now, Function<Usage, @Nullable Instant> since) {
    budgets = ledger.budgets();
    began = now;
    from = now;
    inherited = new ArrayList<>();
    for (Usage usage : ledger.usages()) {
      Instant start = usage.charges().isEmpty() ? null : since.apply(usage);
      for (Charge charge : usage.charges()) {
        if (start != null && !charge.rawOnly()) {
          Map<String, Long> charged = new HashMap<>(Map.of(Limits.TOTAL, charge.milli()));
          charge.classes().forEach(name -> charged.put(Limits.CLASS_PREFIX + name, charge.milli()));
          inherited.add(new Rate(usage.holder().tenant(), Map.copyOf(charged), start));
        }
      }
    }
  }

  /** A namespace's charges by class. One that counts under several classes is under each. */
  public static Map<String, Long> byClass(Map<String, Long> charged) {
    Map<String, Long> byClass = new HashMap<>();
    charged.forEach(
        (counter, milli) -> {
          if (counter.startsWith(Limits.CLASS_PREFIX)) {
            byClass.put(counter.substring(Limits.CLASS_PREFIX.length()), milli);
          }
        });
    long rest =
        charged.getOrDefault(Limits.TOTAL, 0L)
            - byClass.values().stream().mapToLong(Long::longValue).sum();
    Sums.add(byClass, NO_CLASS, Math.max(0, rest));
    return byClass;
  }

  /** Takes in what a namespace is charged now. */
  public void follow(String namespace, Instant now) {
    Rate before = rates.remove(namespace);
    Instant time = latest(now, before == null ? from : before.since());
    if (before != null) {
      add(before, before.since(), time);
    }
    if (budgets.charged(namespace).containsKey(Limits.TOTAL)) {
      rates.put(namespace, new Rate(namespace, Map.copyOf(budgets.charged(namespace)), time));
    }
  }

  /**
   * Hands out all that has been counted since the last call.
   *
   * @param stored up to when earlier leaders have stored use, if they have. The first call adds
   *     what ran from then on.
   */
  public Slice take(Instant now, @Nullable Instant stored) {
    List.copyOf(rates.keySet()).forEach(namespace -> follow(namespace, now));
    Instant start = from;
    if (from.equals(began) && stored != null && stored.isBefore(began)) {
      inherited.forEach(rate -> add(rate, latest(rate.since(), stored), began));
      start = stored;
    }
    Map<String, List<String>> parents = new HashMap<>();
    hours
        .values()
        .forEach(
            day ->
                day.keySet()
                    .forEach(
                        account -> parents.computeIfAbsent(account.namespace(), this::parents)));
    from = latest(now, from);
    Slice slice = new Slice(start, from, hours, parents);
    hours = new TreeMap<>();
    inherited = List.of();
    return slice;
  }

  private List<String> parents(String namespace) {
    List<String> names = new ArrayList<>();
    budgets.chain(namespace).budgets().stream()
        .skip(1)
        .forEach(budget -> names.add(0, budget.spec().name()));
    return names;
  }

  /**
   * A GPU whose class is not settled yet is split between those that it may have, and so billed
   * once.
   */
  private void add(Rate rate, Instant start, Instant end) {
    Map<String, Long> byClass = byClass(rate.charged());
    double part =
        (double) rate.charged().getOrDefault(Limits.TOTAL, 0L)
            / (double) byClass.values().stream().mapToLong(Long::longValue).sum();
    for (Instant at = start; at.isBefore(end); at = Allowance.Period.DAY.end(at)) {
      Instant midnight = Allowance.Period.DAY.end(at);
      double millis =
          (double) Duration.between(at, midnight.isBefore(end) ? midnight : end).toNanos() / 1e6;
      Map<Account, Double> day =
          hours.computeIfAbsent(LocalDate.ofInstant(at, ZoneOffset.UTC), unused -> new HashMap<>());
      byClass.forEach(
          (name, milli) ->
              day.merge(
                  new Account(rate.namespace(), name),
                  (double) milli * part * millis / MILLI_MILLIS_PER_HOUR,
                  Double::sum));
    }
  }

  private static Instant latest(Instant one, Instant other) {
    return one.isAfter(other) ? one : other;
  }
}
