package dev.berth.core.fairness;

import static java.util.Objects.requireNonNull;

import dev.berth.core.ledger.BudgetAccount;
import dev.berth.core.ledger.Budgets;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Charge;
import dev.berth.core.model.cluster.BudgetFact;
import dev.berth.core.model.cluster.GpuHours;
import dev.berth.core.model.cluster.Report;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Counts each budget's GPU-hours. Decisions rest on what was last recorded, which every process can
 * read.
 */
public final class UsageMeters {
  private static final double MILLIS_PER_HOUR = 3_600_000;

  /** What is recorded is rounded down to millionths. */
  private static final double PRECISION = 1e6;

  private static final class Meter {
    @Nullable GpuHours recorded;
    double thisPeriod;
    double recent;
    Instant at = Instant.EPOCH;
    long milli;

    /** Whether it has counted anything that is not recorded. */
    boolean ahead;
  }

  private final Budgets budgets;
  private final double halfLifeHours;
  private final Map<String, Meter> meters = new HashMap<>();
  private boolean counting;
  private long revision;

  UsageMeters(Budgets budgets, Duration halfLife) {
    this.budgets = budgets;
    halfLifeHours = hours(halfLife);
  }

  /** Grows with each change to what is recorded. */
  public long revision() {
    return revision;
  }

  public @Nullable GpuHours recorded(String budget) {
    Meter meter = meters.get(budget);
    return meter == null ? null : meter.recorded;
  }

  /**
   * Takes in a budget; null for none. What it shows is believed until this process counts for it.
   */
  public void put(String name, @Nullable BudgetFact budget) {
    if (budget == null) {
      meters.remove(name);
    } else if (!counting || !meters.containsKey(name)) {
      Meter meter = new Meter();
      GpuHours shown = budget.shown() instanceof Report.OfBudget report ? report.usage() : null;
      if (shown != null) {
        meter.recorded = shown;
        meter.thisPeriod = shown.thisPeriod();
        meter.recent = shown.recent();
        meter.at = shown.at();
      }
      meters.put(name, meter);
      revision++;
    }
  }

  /**
   * Begins to count, and adds the time that no leader has recorded.
   *
   * @param since when each ledger entry began to be charged, if that is known
   */
  public void start(
      Instant now, Collection<Usage> usages, Function<Usage, @Nullable Instant> since) {
    counting = true;
    follow(now);
    for (Usage usage : meters.isEmpty() ? List.<Usage>of() : usages) {
      long milli =
          Charge.milli(usage.charges().stream().filter(charge -> !charge.rawOnly()).toList());
      Instant began = milli == 0 ? null : since.apply(usage);
      for (BudgetAccount budget :
          began == null
              ? List.<BudgetAccount>of()
              : budgets.chain(usage.holder().tenant()).budgets()) {
        Meter meter = meters.get(budget.spec().name());
        if (meter != null) {
          add(
              meter,
              budget,
              milli,
              latest(requireNonNull(began), requireNonNull(meter.recorded).at()),
              meter.at);
        }
      }
    }
  }

  /** Takes in what is charged now. Returns whether anything will have to be recorded. */
  public boolean follow(Instant now) {
    boolean due = false;
    for (BudgetAccount budget : budgets.accounts()) {
      Meter meter = requireNonNull(meters.get(budget.spec().name()));
      if (meter.milli != budget.total() || meter.recorded == null) {
        advance(meter, budget, now);
        meter.milli = budget.total();
      }
      if (meter.recorded == null) {
        record(meter);
      }
      due |= meter.milli > 0 || meter.ahead;
    }
    return due;
  }

  /** Records what has been counted up to now, and any period that has ended. */
  public void record(Instant now) {
    for (BudgetAccount budget : budgets.accounts()) {
      Meter meter = requireNonNull(meters.get(budget.spec().name()));
      if (meter.milli > 0
          || meter.ahead
          || periodEnd(budget).filter(end -> !now.isBefore(end)).isPresent()) {
        advance(meter, budget, now);
        record(meter);
      }
    }
  }

  /** When the first period ends in which something was used. */
  public Optional<Instant> nextPeriod() {
    return budgets.accounts().stream()
        .flatMap(budget -> periodEnd(budget).stream())
        .min(Comparator.naturalOrder());
  }

  /** A budget's GPU-hours in the period that this time is in, as recorded. */
  public double thisPeriod(BudgetAccount budget, Instant now) {
    return periodEnd(budget).filter(now::isBefore).isPresent()
        ? requireNonNull(recorded(budget.spec().name())).thisPeriod()
        : 0;
  }

  boolean spent(BudgetAccount budget, Instant now) {
    OptionalLong allowance = budget.entitlement().allowance();
    return allowance.isPresent()
        && thisPeriod(budget, now) * 1000 >= (double) allowance.getAsLong();
  }

  /** Each budget's recent use as of the latest record of any, so that they can be compared. */
  ToDoubleFunction<String> recent() {
    Instant latest =
        meters.values().stream()
            .flatMap(meter -> Stream.ofNullable(meter.recorded))
            .map(GpuHours::at)
            .max(Comparator.naturalOrder())
            .orElse(Instant.EPOCH);
    return name -> {
      GpuHours recorded = recorded(name);
      return recorded == null ? 0 : recorded.recent() * decay(recorded.at(), latest);
    };
  }

  private Optional<Instant> periodEnd(BudgetAccount budget) {
    return Optional.ofNullable(recorded(budget.spec().name()))
        .filter(recorded -> recorded.thisPeriod() > 0)
        .map(recorded -> budget.entitlement().period().end(recorded.at()));
  }

  /** A clock that is behind the last leader's counts nothing until it has caught up. */
  private void advance(Meter meter, BudgetAccount budget, Instant now) {
    Instant from = meter.at;
    meter.at = latest(from, now.truncatedTo(ChronoUnit.MILLIS));
    meter.recent *= decay(from, meter.at);
    meter.thisPeriod =
        from.isBefore(budget.entitlement().period().start(meter.at)) ? 0 : meter.thisPeriod;
    add(meter, budget, meter.milli, from, meter.at);
  }

  private void add(Meter meter, BudgetAccount budget, long milli, Instant from, Instant to) {
    if (milli > 0 && from.isBefore(to)) {
      double gpus = (double) milli / Charge.WHOLE;
      meter.thisPeriod +=
          gpus * hours(Duration.between(latest(from, budget.entitlement().period().start(to)), to));
      meter.recent += gpus * halfLifeHours / Math.log(2) * (1 - decay(from, to));
      meter.ahead = true;
    }
  }

  private void record(Meter meter) {
    meter.recorded =
        new GpuHours(roundedDown(meter.thisPeriod), roundedDown(meter.recent), meter.at);
    meter.ahead = false;
    revision++;
  }

  /** The sum of many small steps can fall short of a round number by an error in the last bit. */
  private static double roundedDown(double hours) {
    return Math.floor(hours * PRECISION + 1e-3) / PRECISION;
  }

  private double decay(Instant from, Instant to) {
    return Math.pow(0.5, hours(Duration.between(from, to)) / halfLifeHours);
  }

  private static double hours(Duration duration) {
    return (double) duration.toMillis() / MILLIS_PER_HOUR;
  }

  private static Instant latest(Instant one, Instant other) {
    return one.isAfter(other) ? one : other;
  }
}
