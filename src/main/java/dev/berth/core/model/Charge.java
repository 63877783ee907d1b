package dev.berth.core.model;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * What something counts against its tenant, in thousandths of a GPU.
 *
 * @param classes the class that it counts under; several if it is not yet known which applies
 * @param rawOnly whether it counts against the raw key alone, as a pod that Berth did not release
 *     does
 */
public record Charge(String resource, List<String> classes, long milli, boolean rawOnly) {
  public static final long WHOLE = 1000;

  public static Charge of(String resource, List<String> classes, long milli) {
    return new Charge(resource, classes, milli, false);
  }

  /** For whole units of a resource. Each counts as one GPU. */
  public static Charge ofUnits(String resource, List<String> classes, long units) {
    return of(resource, classes, Math.min(units, Quantities.MAX / WHOLE) * WHOLE);
  }

  public Charge under(List<String> otherClasses) {
    return new Charge(resource, otherClasses, milli, rawOnly);
  }

  /** For several pods. It stops at an amount that no budget has. */
  public Charge times(int factor) {
    long most = Quantities.MAX / Math.max(1, Math.abs((long) factor));
    return withMilli(Math.min(milli, most) * factor);
  }

  public Charge withMilli(long other) {
    return new Charge(resource, classes, other, rawOnly);
  }

  /** For example, "2 GPUs of class l4". */
  String phrase() {
    String what = classes.isEmpty() ? resource : "class " + String.join(" or ", classes);
    return Quantities.ofGpus(milli) + (milli == WHOLE ? " GPU of " : " GPUs of ") + what;
  }

  public static long milli(List<Charge> charges) {
    return charges.stream().mapToLong(Charge::milli).sum();
  }

  /** One charge for each kind among these. */
  public static List<Charge> merged(Stream<Charge> charges) {
    Map<Charge, Long> byKind = new LinkedHashMap<>();
    charges.forEach(charge -> byKind.merge(charge.times(0), charge.milli(), Long::sum));
    return byKind.entrySet().stream()
        .filter(each -> each.getValue() != 0)
        .map(each -> of(each.getKey().resource(), each.getKey().classes(), each.getValue()))
        .toList();
  }
}
