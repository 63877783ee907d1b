package dev.berth.core.dra;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.core.model.Charge;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.device.Capacity;
import dev.berth.core.model.device.Device;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * What DRA devices cost. Berth cannot choose among them, so a request pays for the dearest outcome.
 */
final class DevicePrices {
  private static final Pattern PROFILE = Pattern.compile("([1-7])g\\..*");
  private static final int MIG_SLICES = 7;

  private DevicePrices() {}

  /** One charge for each resource name that some requests could get GPUs of. */
  static List<Charge> of(List<Want> wants) {
    if (wants.size() == 1) {
      return of(wants.get(0));
    }
    Map<String, Charge> sums = new TreeMap<>();
    wants.stream()
        .flatMap(want -> of(want).stream())
        .forEach(
            charge ->
                sums.merge(
                    charge.resource(),
                    charge,
                    (one, other) ->
                        Charge.dearest(Stream.of(one, other))
                            .get(0)
                            .withMilli(one.milli() + other.milli())));
    return List.copyOf(sums.values());
  }

  /** In thousandths of a GPU, for the whole of a device. */
  static long of(Device device, List<ClassSpec> classes) {
    return classes.stream()
        .filter(spec -> requireNonNull(spec.dra()).sized())
        .mapToLong(ClassSpec::unitSize)
        .max()
        .orElse(byProfile(device));
  }

  static long byProfile(Device device) {
    Object profile = device.attributes().get(Device.qualified(device.id().driver(), "profile"));
    Matcher slices = PROFILE.matcher(profile instanceof String text ? text : "");
    return slices.matches()
        ? Long.parseLong(slices.group(1)) * Charge.WHOLE / MIG_SLICES
        : Charge.WHOLE;
  }

  private static List<Charge> of(Want want) {
    return want.reaches().size() == 1
        ? of(want.reaches().get(0))
        : Charge.dearest(want.reaches().stream().flatMap(reach -> of(reach).stream()));
  }

  private static List<Charge> of(Reach reach) {
    Map<String, List<Reach.Option>> byResource = new TreeMap<>();
    for (Reach.Option option :
        reach.choice().adminAccess() ? List.<Reach.Option>of() : reach.options()) {
      String resource = option.entry().resource();
      if (resource != null) {
        byResource.computeIfAbsent(resource, unused -> new ArrayList<>()).add(option);
      }
    }
    List<Charge> charges = new ArrayList<>();
    byResource.forEach(
        (resource, options) -> {
          long[] prices = new long[options.size()];
          Set<String> classes = new TreeSet<>();
          for (int i = 0; i < prices.length; i++) {
            prices[i] = of(options.get(i));
            classes.addAll(options.get(i).entry().classes());
          }
          Arrays.sort(prices);
          long milli = 0;
          for (int i = (int) Math.max(0, prices.length - reach.count()); i < prices.length; i++) {
            milli += prices[i];
          }
          charges.add(Charge.of(resource, List.copyOf(classes), milli));
        });
    return charges;
  }

  /**
   * By the largest part of any capacity that it consumes. One that consumes nothing pays for all.
   */
  static long of(Reach.Option option) {
    long whole = option.entry().milli();
    long most = 0;
    for (Map.Entry<String, BigDecimal> part :
        requireNonNullElse(option.consumed(), Map.<String, BigDecimal>of()).entrySet()) {
      Capacity capacity = option.device().capacity().get(part.getKey());
      if (capacity != null && capacity.value().signum() > 0) {
        most =
            Math.max(
                most,
                part.getValue()
                    .multiply(BigDecimal.valueOf(whole))
                    .divide(capacity.value(), 0, RoundingMode.CEILING)
                    .longValue());
      }
    }
    return most == 0 ? whole : most;
  }
}
