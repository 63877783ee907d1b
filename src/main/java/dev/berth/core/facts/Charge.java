package dev.berth.core.facts;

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
  public static Charge of(String resource, List<String> classes, long milli) {
    return new Charge(resource, classes, milli, false);
  }

  public static Charge ofClaim(ClassSpec gpuClass, int count) {
    return of(gpuClass.resource(), List.of(gpuClass.name()), count * 1000L);
  }

  public Charge under(List<String> otherClasses) {
    return new Charge(resource, otherClasses, milli, rawOnly);
  }

  /** For several pods. It stops at an amount that no budget has. */
  public Charge times(int factor) {
    long most = Quantities.MAX / Math.max(1, Math.abs((long) factor));
    return new Charge(resource, classes, Math.min(milli, most) * factor, rawOnly);
  }

  public Charge less(long covered) {
    return new Charge(resource, classes, milli - covered, rawOnly);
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
