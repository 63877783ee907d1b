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
  public record Limit(String key, String counter, long milli) {}

  private final List<Limit> all = new ArrayList<>();
  private final Map<String, Limit> smallest = new HashMap<>();
  private @Nullable String problem;

  public Limits(Map<String, String> written) {
    new TreeMap<>(written).forEach(this::read);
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

  public List<Limit> all() {
    return Collections.unmodifiableList(all);
  }

  @Nullable Limit on(String counter) {
    return smallest.get(counter);
  }

  /** What cannot be read, if anything. */
  public @Nullable String problem() {
    return problem;
  }

  private void read(String key, String text) {
    Optional<BigDecimal> amount = Quantities.parse(text);
    String shown = text.length() > 40 ? text.substring(0, 40) + "..." : text;
    if (!KEY.matcher(key).matches()) {
      problem = "the unknown key " + key;
    } else if (amount.isEmpty() || amount.get().signum() < 0) {
      problem =
          "the limit %s: \"%s\", which is not a quantity of zero or more".formatted(key, shown);
    } else {
      // Rounded down, by rounding its negative up: a limit never allows more than it says.
      Limit limit =
          new Limit(
              key,
              RAW_PREFIX.matcher(key).replaceFirst(""),
              -Quantities.milli(amount.get().negate()));
      all.add(limit);
      smallest.merge(limit.counter(), limit, (a, b) -> a.milli() <= b.milli() ? a : b);
    }
  }
}
