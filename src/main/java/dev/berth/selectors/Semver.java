package dev.berth.selectors;

import java.math.BigInteger;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A version as semver.org has it. Build metadata counts for no comparison, so it is left out. */
record Semver(long major, long minor, long patch, List<String> preRelease)
    implements Comparable<Semver> {
  private static final String NUMBER = "(0|[1-9]\\d{0,17})";
  private static final Pattern FORM =
      Pattern.compile(
          "%1$s\\.%1$s\\.%1$s(?:-([0-9A-Za-z.-]+))?(?:\\+[0-9A-Za-z.-]+)?".formatted(NUMBER));

  static Optional<Semver> parse(String text) {
    Matcher form = FORM.matcher(text);
    return !form.matches()
        ? Optional.empty()
        : Optional.of(
                new Semver(
                    Long.parseLong(form.group(1)),
                    Long.parseLong(form.group(2)),
                    Long.parseLong(form.group(3)),
                    form.group(4) == null ? List.of() : List.of(form.group(4).split("\\.", -1))))
            .filter(version -> !version.preRelease.contains(""));
  }

  /** Also takes a leading v, leading zeros, and no minor or patch number. */
  static Optional<Semver> normalized(String text) {
    String plain = text.replaceFirst("^v", "").replaceAll("(^|\\.)0+(?=\\d)", "$1");
    return parse(
        plain.matches("\\d+")
            ? plain + ".0.0"
            : plain.matches("\\d+\\.\\d+") ? plain + ".0" : plain);
  }

  @Override
  public int compareTo(Semver other) {
    return Comparator.comparingLong(Semver::major)
        .thenComparingLong(Semver::minor)
        .thenComparingLong(Semver::patch)
        .thenComparing(version -> version.preRelease.isEmpty())
        .thenComparing(
            version -> version.preRelease.toArray(String[]::new),
            (one, two) -> Arrays.compare(one, two, Semver::compareParts))
        .compare(this, other);
  }

  /** Numbers go by their value, and before words. */
  private static int compareParts(String one, String other) {
    boolean numeric = one.matches("\\d+");
    return numeric != other.matches("\\d+")
        ? (numeric ? -1 : 1)
        : numeric ? new BigInteger(one).compareTo(new BigInteger(other)) : one.compareTo(other);
  }
}
