package dev.berth.core.model.cluster;

import java.time.DayOfWeek;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.Optional;
import java.util.stream.Stream;

/** The GPU-hours that a budget may use in each period, as the admin wrote them, readable or not. */
public record Allowance(String gpuHours, String period) {
  /** The periods, in UTC. */
  public enum Period {
    DAY("Day"),
    WEEK("Week"),
    MONTH("Month");

    private final String label;

    Period(String label) {
      this.label = label;
    }

    public static Optional<Period> of(String label) {
      return Stream.of(values()).filter(period -> period.label.equals(label)).findAny();
    }

    /** When the period began that this time is in. */
    public Instant start(Instant time) {
      return firstDay(time).atStartOfDay().toInstant(ZoneOffset.UTC);
    }

    /** When the next begins. */
    public Instant end(Instant time) {
      LocalDate first = firstDay(time);
      LocalDate next = this == MONTH ? first.plusMonths(1) : first.plusDays(this == WEEK ? 7 : 1);
      return next.atStartOfDay().toInstant(ZoneOffset.UTC);
    }

    private LocalDate firstDay(Instant time) {
      LocalDate day = LocalDate.ofInstant(time, ZoneOffset.UTC);
      return switch (this) {
        case DAY -> day;
        case WEEK -> day.with(DayOfWeek.MONDAY);
        case MONTH -> day.withDayOfMonth(1);
      };
    }
  }
}
