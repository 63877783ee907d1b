package dev.berth.core.ledger;

import dev.berth.core.model.cluster.Allowance;
import dev.berth.core.model.cluster.BudgetSpec;
import dev.berth.core.model.cluster.FairShare;
import java.util.Collections;
import java.util.Map;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The guarantee, the weight and the allowance of one budget, read. */
public final class Entitlement {
  /** More than any cluster has, and small enough to be summed and multiplied by a weight. */
  public static final long MAX_MILLI = 1_000_000_000L;

  private static final int MAX_WEIGHT = 1000;
  private static final Pattern POOL = Pattern.compile("class/[^/]+|[^/]+\\.[^/]+/[^/]+");

  private final Map<String, Long> guarantee = new TreeMap<>();
  private int weight = 1;
  private OptionalLong allowance = OptionalLong.empty();
  private Allowance.Period period = Allowance.Period.MONTH;
  private @Nullable String problem;

  public Entitlement(BudgetSpec spec) {
    if (spec.fairShare() != null) {
      read(spec.fairShare());
    }
    if (spec.allowance() != null) {
      read(spec.allowance());
    }
  }

  /** By pool, in thousandths of a GPU. */
  public Map<String, Long> guarantee() {
    return Collections.unmodifiableMap(guarantee);
  }

  public int weight() {
    return weight;
  }

  /** In thousandths of a GPU-hour; nothing for no limit. */
  public OptionalLong allowance() {
    return allowance;
  }

  public Allowance.Period period() {
    return period;
  }

  /** What cannot be read, if anything. */
  public @Nullable String problem() {
    return problem;
  }

  private void read(FairShare written) {
    new TreeMap<>(written.guarantee())
        .forEach(
            (pool, text) -> {
              if (!POOL.matcher(pool).matches()) {
                problem =
                    "a guarantee of " + pool + ", which is neither class/NAME nor a resource name";
              }
              Limits.milli("the guarantee " + pool, text, found -> problem = found)
                  .ifPresent(milli -> guarantee.put(pool, Math.min(milli, MAX_MILLI)));
            });
    int given = written.weight().matches("\\d{1,4}") ? Integer.parseInt(written.weight()) : 0;
    if (given < 1 || given > MAX_WEIGHT) {
      problem = "a weight that is not a whole number from 1 to " + MAX_WEIGHT;
    } else {
      weight = given;
    }
  }

  private void read(Allowance written) {
    Limits.milli("the allowance", written.gpuHours(), found -> problem = found)
        .ifPresent(milli -> allowance = OptionalLong.of(milli));
    Allowance.Period.of(written.period())
        .ifPresentOrElse(
            given -> period = given,
            () -> problem = "an allowance whose period is not Day, Week or Month");
  }
}
