package dev.berth.core.model.device;

import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One capacity of a device, with its request policy.
 *
 * @param byDefault what a request that names no amount consumes
 * @param validValues in rising order; none if any amount or a range is valid
 */
public record Capacity(
    BigDecimal value,
    BigDecimal byDefault,
    List<BigDecimal> validValues,
    @Nullable Range validRange) {
  public record Range(BigDecimal min, @Nullable BigDecimal max, @Nullable BigDecimal step) {}

  /**
   * What a request consumes of a device that allows several allocations. Nothing if the policy has
   * no amount that is large enough.
   */
  public Optional<BigDecimal> consumed(@Nullable BigDecimal asked) {
    if (asked == null) {
      return Optional.of(byDefault);
    }
    if (validRange == null) {
      return validValues.isEmpty()
          ? Optional.of(asked)
          : validValues.stream().filter(valid -> valid.compareTo(asked) >= 0).findFirst();
    }
    BigDecimal above = asked.subtract(validRange.min()).max(BigDecimal.ZERO);
    BigDecimal step = validRange.step();
    BigDecimal max = validRange.max();
    return Optional.of(
            validRange
                .min()
                .add(
                    step == null || step.signum() <= 0
                        ? above
                        : above.divide(step, 0, RoundingMode.CEILING).multiply(step)))
        .filter(amount -> max == null || amount.compareTo(max) <= 0);
  }
}
