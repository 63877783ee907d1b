package dev.berth.core.model;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * What something counts against its tenant.
 *
 * @param classes the class that it counts under; several if it is not yet known which applies
 * @param milli thousandths of a GPU, which count under {@code total} and the classes
 * @param units thousandths of a unit, which count under the resource name. They are more where a
 *     unit is part of a GPU.
 * @param rawOnly whether it counts against the raw key alone, as a pod that Berth did not release
 *     does
 * @param claim the ResourceClaim that it is for, or empty: its place among the pod's claims, and
 *     once it is recorded, its uid
 */
public record Charge(
    String resource, List<String> classes, long milli, long units, boolean rawOnly, String claim) {
  public static final long WHOLE = 1000;

  /** For no ResourceClaim. */
  public Charge(String resource, List<String> classes, long milli, long units, boolean rawOnly) {
    this(resource, classes, milli, units, rawOnly, "");
  }

  /** Records a ResourceClaim that costs nothing. */
  public static Charge free(String claim) {
    return new Charge("", List.of(), 0, 0, false, claim);
  }

  public Charge forClaim(String other) {
    return new Charge(resource, classes, milli, units, rawOnly, other);
  }

  /** For each resource and claim, the largest amounts under all their classes. */
  public static List<Charge> dearest(Stream<Charge> outcomes) {
    Map<List<String>, Charge> byKind = new LinkedHashMap<>();
    outcomes.forEach(
        charge ->
            byKind.merge(
                List.of(charge.resource, charge.claim),
                charge,
                (one, other) ->
                    new Charge(
                        one.resource,
                        Stream.concat(one.classes.stream(), other.classes.stream())
                            .distinct()
                            .sorted()
                            .toList(),
                        Math.max(one.milli, other.milli),
                        Math.max(one.units, other.units),
                        false,
                        one.claim)));
    return List.copyOf(byKind.values());
  }

  /** For whole GPUs, or shares of them. */
  public static Charge of(String resource, List<String> classes, long milli) {
    return new Charge(resource, classes, milli, milli, false);
  }

  /** For units of a resource, each of which is this many thousandths of a GPU. */
  public static Charge ofUnits(String resource, List<String> classes, long count, long unitSize) {
    long bounded = Math.min(count, Quantities.MAX / WHOLE);
    return new Charge(resource, classes, bounded * unitSize, bounded * WHOLE, false);
  }

  public Charge under(List<String> otherClasses) {
    return new Charge(resource, otherClasses, milli, units, rawOnly, claim);
  }

  public Charge raw() {
    return new Charge(resource, List.of(), milli, units, true);
  }

  /** What it adds to one of the counters that it counts under. */
  public long on(String counter) {
    return counter.equals(resource) ? units : milli;
  }

  /** For several pods. It stops at an amount that no budget has. */
  public Charge times(int factor) {
    long most = Quantities.MAX / Math.max(1, Math.abs((long) factor));
    return new Charge(
        resource, classes, Math.min(milli, most) * factor, Math.min(units, most) * factor, rawOnly);
  }

  /** The same amount under every counter. */
  public Charge withMilli(long other) {
    return new Charge(resource, classes, other, other, rawOnly);
  }

  /** What is left once some thousandths of its units are paid for. */
  public Charge less(long paid) {
    return new Charge(
        resource,
        classes,
        milli == units
            ? milli - paid
            : (long) Math.ceil((double) milli * (double) (units - paid) / (double) units),
        units - paid,
        rawOnly);
  }

  /** For example, "2 GPUs of class l4". */
  String phrase() {
    String what = classes.isEmpty() ? resource : "class " + String.join(" or ", classes);
    return Quantities.ofGpus(milli) + (milli == WHOLE ? " GPU of " : " GPUs of ") + what;
  }

  public static long milli(List<Charge> charges) {
    return charges.stream().mapToLong(Charge::milli).sum();
  }

  public static long units(List<Charge> charges) {
    return charges.stream().mapToLong(Charge::units).sum();
  }

  /** One charge for each kind among these. */
  public static List<Charge> merged(Stream<Charge> charges) {
    Map<Charge, Charge> byKind = new LinkedHashMap<>();
    charges.forEach(
        charge ->
            byKind.merge(
                charge.times(0),
                charge,
                (one, other) ->
                    new Charge(
                        one.resource,
                        one.classes,
                        one.milli + other.milli,
                        one.units + other.units,
                        one.rawOnly)));
    return byKind.values().stream()
        .filter(each -> each.milli != 0 || each.units != 0)
        .map(each -> new Charge(each.resource, each.classes, each.milli, each.units, false))
        .toList();
  }
}
