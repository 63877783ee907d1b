package dev.berth.core.ledger;

import dev.berth.core.model.Charge;
import dev.berth.core.model.Quantities;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The limits of one budget, read. */
public final class Limits {
  public static final String TOTAL = "total";

  /** The key that counts the GPUs that shares are on, however small the shares are. */
  public static final String SHARED_GPUS = "sharedGPUs";

  public static final String CLASS_PREFIX = "class/";

  private static final Pattern RAW_PREFIX = Pattern.compile("^(requests|limits)\\.");
  private static final Pattern KEY =
      Pattern.compile("total|sharedGPUs|class/[^/]+|[^/]+\\.[^/]+/[^/]+");

  /**
   * One limit.
   *
   * @param key as it is written in the budget
   * @param counter what it caps: the key without a {@code requests.} or {@code limits.} prefix
   */
  public record Limit(String key, String counter, long milli) {
    /** How much of these charges counts against it. */
    public long of(List<Charge> charges) {
      long sum = 0;
      for (Charge charge : charges) {
        sum += counts(charge) ? charge.on(counter) : 0;
      }
      return sum;
    }

    /** Whether it is one of a charge's {@link #counters}. */
    private boolean counts(Charge charge) {
      return counter.equals(charge.resource())
          || (!charge.rawOnly()
              && (counter.equals(TOTAL)
                  || (counter.startsWith(CLASS_PREFIX)
                      && charge.classes().contains(counter.substring(CLASS_PREFIX.length())))));
    }
  }

  private final List<Limit> all = new ArrayList<>();
  private final Map<String, Limit> smallest = new HashMap<>();
  private @Nullable String problem;

  private final long surge;

  public Limits(Map<String, String> written) {
    this(written, "0");
  }

  Limits(Map<String, String> written, String surge) {
    this.surge = milli("the surge", surge).orElse(0L);
    new TreeMap<>(written).forEach(this::read);
  }

  /** What rollouts may use above each limit. */
  public long surge() {
    return surge;
  }

  /** The counters that a charge adds to, in the order in which they are checked. */
  static List<String> counters(Charge charge) {
    List<String> counters = new ArrayList<>();
    if (!charge.rawOnly()) {
      charge.classes().forEach(name -> counters.add(CLASS_PREFIX + name));
      counters.add(TOTAL);
    }
    counters.add(charge.resource());
    return counters;
  }

  /** What a key of a budget caps. */
  public static String counterOf(String key) {
    return RAW_PREFIX.matcher(key).replaceFirst("");
  }

  public List<Limit> all() {
    return Collections.unmodifiableList(all);
  }

  public @Nullable Limit on(String counter) {
    return smallest.get(counter);
  }

  /** What cannot be read, if anything. */
  public @Nullable String problem() {
    return problem;
  }

  private void read(String key, String text) {
    if (!KEY.matcher(key).matches()) {
      problem = "the unknown key " + key;
      return;
    }
    milli("the limit " + key, text)
        .ifPresent(
            milli -> {
              Limit limit = new Limit(key, counterOf(key), milli);
              all.add(limit);
              smallest.merge(limit.counter(), limit, (a, b) -> a.milli() <= b.milli() ? a : b);
            });
  }

  private Optional<Long> milli(String what, String text) {
    return milli(what, text, found -> problem = found);
  }

  /** Reads an amount that an admin wrote, in thousandths, or says what is wrong with it. */
  static Optional<Long> milli(String what, String text, Consumer<String> problem) {
    Optional<BigDecimal> amount = Quantities.parse(text).filter(value -> value.signum() >= 0);
    if (amount.isEmpty()) {
      problem.accept(
          "%s: \"%s\", which is not a quantity of zero or more"
              .formatted(what, text.length() > 40 ? text.substring(0, 40) + "..." : text));
    }
    // Rounded down, by rounding its negative up: a limit never allows more than it says.
    return amount.map(value -> -Quantities.milli(value.negate()));
  }
}
