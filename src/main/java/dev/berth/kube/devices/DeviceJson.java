package dev.berth.kube.devices;

import static dev.berth.kube.json.Trees.at;
import static dev.berth.kube.json.Trees.items;
import static dev.berth.kube.json.Trees.string;
import static java.util.Objects.requireNonNullElse;

import dev.berth.core.model.Quantities;
import dev.berth.kube.json.Trees;
import java.math.BigDecimal;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Reads the values that the objects of Dynamic Resource Allocation have in common. */
final class DeviceJson {
  private DeviceJson() {}

  static List<String> selectors(@Nullable Object json) {
    return items(at(json, "selectors")).stream()
        .map(each -> string(each, "cel", "expression"))
        .toList();
  }

  static <V> Map<String, V> values(@Nullable Object json, Function<Object, V> read) {
    Map<String, V> values = new HashMap<>();
    Trees.fields(json)
        .forEach((name, value) -> values.put(String.valueOf(name).intern(), read.apply(value)));
    return Map.copyOf(values);
  }

  static BigDecimal amount(@Nullable Object quantity) {
    return requireNonNullElse(optional(quantity), BigDecimal.ZERO);
  }

  static @Nullable BigDecimal optional(@Nullable Object quantity) {
    return Quantities.parse(String.valueOf(quantity)).orElse(null);
  }

  static long number(@Nullable Object json, long absent) {
    return json instanceof Number number ? number.longValue() : absent;
  }
}
