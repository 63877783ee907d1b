package dev.berth.config;

import static java.util.Objects.requireNonNull;

import java.math.BigDecimal;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads durations such as {@code 500ms}, {@code 40s} and {@code 1h30m}. */
public final class Durations {
  private static final Pattern PART = Pattern.compile("\\G(\\d{1,11}(?:\\.\\d{1,9})?)(ms|s|m|h)");
  private static final Map<String, Long> MILLIS =
      Map.of("ms", 1L, "s", 1000L, "m", 60_000L, "h", 3_600_000L);
  private static final Duration MAX = Duration.ofDays(365);

  private Durations() {}

  public static String format(Duration duration) {
    return duration.toMillisPart() == 0 ? duration.toSeconds() + "s" : duration.toMillis() + "ms";
  }

  /** The duration, or nothing if the text is not one of at most a year. */
  public static Optional<Duration> parse(String text) {
    if (text.equals("0")) {
      return Optional.of(Duration.ZERO);
    }
    Matcher part = PART.matcher(text);
    Duration total = Duration.ZERO;
    int end = 0;
    while (part.find()) {
      BigDecimal unit = BigDecimal.valueOf(requireNonNull(MILLIS.get(part.group(2))));
      total = total.plusMillis(new BigDecimal(part.group(1)).multiply(unit).longValue());
      end = part.end();
    }
    boolean whole = end > 0 && end == text.length();
    return whole && total.compareTo(MAX) <= 0 ? Optional.of(total) : Optional.empty();
  }
}
