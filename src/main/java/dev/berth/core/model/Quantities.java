package dev.berth.core.model;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads and prints Kubernetes quantities, such as {@code 500m}, {@code 2Gi} and {@code 1e3}. */
public final class Quantities {
  /** Larger amounts are read as this, which no node has and a thousand of which still add up. */
  public static final long MAX = 1L << 53;

  private static final int MAX_LENGTH = 64;
  private static final int MAX_EXPONENT = 100;
  private static final Pattern FORM =
      Pattern.compile(
          "([+-]?(?:\\d+\\.?\\d*|\\.\\d+))(?:([KMGTPE])i|([numkMGTPE])|[eE]([+-]?\\d+))?");
  private static final String BINARY = "KMGTPE";
  private static final String DECIMAL = "num kMGTPE";

  private Quantities() {}

  /** The value of a quantity, or nothing if the text is not one. */
  public static Optional<BigDecimal> parse(String text) {
    Matcher form = FORM.matcher(text);
    if (text.length() > MAX_LENGTH || !form.matches()) {
      return Optional.empty();
    }
    BigDecimal number = new BigDecimal(form.group(1));
    if (form.group(2) != null) {
      long factor = 1L << (10 * (BINARY.indexOf(form.group(2)) + 1));
      return Optional.of(number.multiply(BigDecimal.valueOf(factor)));
    }
    if (form.group(3) != null) {
      return Optional.of(number.scaleByPowerOfTen(3 * (DECIMAL.indexOf(form.group(3)) - 3)));
    }
    if (form.group(4) != null) {
      // Rounding 1e999999999 would take minutes, and past the bound the result is the same.
      BigInteger bound = BigInteger.valueOf(MAX_EXPONENT);
      BigInteger exponent = new BigInteger(form.group(4)).min(bound).max(bound.negate());
      return Optional.of(number.scaleByPowerOfTen(exponent.intValue()));
    }
    return Optional.of(number);
  }

  /** An amount of a resource in the scheduler's units, rounded up as the scheduler does. */
  public static long units(String resource, BigDecimal amount) {
    return bounded(resource.equals(Resources.CPU) ? amount.movePointRight(3) : amount);
  }

  /** An amount in thousandths, rounded up. */
  public static long milli(BigDecimal amount) {
    return bounded(amount.movePointRight(3));
  }

  /** Thousandths as a quantity: {@code 2} or {@code 2500m}. */
  public static String ofMilli(long milli) {
    return milli % 1000 == 0 ? Long.toString(milli / 1000) : milli + "m";
  }

  /** Thousandths of a GPU as a decimal: {@code 2} or {@code 2.5}. */
  public static String ofGpus(long milli) {
    return BigDecimal.valueOf(milli, 3).stripTrailingZeros().toPlainString();
  }

  /** An amount in the scheduler's units, as a user would write it. */
  public static String ofUnits(String resource, long units) {
    if (resource.equals(Resources.CPU)) {
      return ofMilli(units);
    }
    if (resource.contains("/") || units == 0) {
      return Long.toString(units);
    }
    int power = Math.min(Long.numberOfTrailingZeros(units) / 10, BINARY.length());
    return power == 0
        ? Long.toString(units)
        : (units >> (10 * power)) + "" + BINARY.charAt(power - 1) + "i";
  }

  private static long bounded(BigDecimal amount) {
    return amount
        .min(BigDecimal.valueOf(MAX))
        .max(BigDecimal.valueOf(-MAX))
        .setScale(0, RoundingMode.CEILING)
        .longValueExact();
  }
}
