package dev.berth.kube.json;

import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/**
 * Reads fields of objects that Berth has no types for. What is absent or of another type is empty.
 */
public final class Trees {
  private Trees() {}

  public static @Nullable Object at(@Nullable Object tree, String... path) {
    Object node = tree;
    for (String key : path) {
      node = fields(node).get(key);
    }
    return node;
  }

  public static Map<?, ?> fields(@Nullable Object node) {
    return node instanceof JsonObject json
        ? json.getMap()
        : node instanceof Map<?, ?> map ? map : Map.of();
  }

  public static List<?> items(@Nullable Object node) {
    return node instanceof JsonArray json
        ? json.getList()
        : node instanceof List<?> list ? list : List.of();
  }

  public static String string(@Nullable Object tree, String... path) {
    return at(tree, path) instanceof String text ? text : "";
  }

  /** A number that fits 32 bits, or nothing. */
  public static OptionalInt integer(@Nullable Object node) {
    return node instanceof Number number && number.longValue() == number.intValue()
        ? OptionalInt.of(number.intValue())
        : OptionalInt.empty();
  }
}
