package dev.berth.admission;

import static java.util.Objects.requireNonNullElse;

import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/**
 * An object being changed, as raw JSON. Fields that Berth's model does not know survive, and the
 * patch names only what differs.
 */
final class Draft {
  private final JsonObject original;
  private final JsonObject changed;

  Draft(JsonObject original) {
    this.original = original;
    this.changed = original.copy();
  }

  /** The whole object, with the changes so far. */
  JsonObject json() {
    return changed;
  }

  JsonObject metadata() {
    return object(changed, "metadata");
  }

  JsonObject spec() {
    return object(changed, "spec");
  }

  JsonObject annotations() {
    return object(metadata(), "annotations");
  }

  /** A member of an object, made if it is absent. */
  static JsonObject object(JsonObject parent, String key) {
    if (parent.getValue(key) == null) {
      parent.put(key, new JsonObject());
    }
    return parent.getJsonObject(key);
  }

  /** The objects in a member that is a list. */
  static List<JsonObject> items(JsonObject parent, String key) {
    JsonArray array = parent.getJsonArray(key);
    return array == null
        ? List.of()
        : IntStream.range(0, array.size()).mapToObj(array::getJsonObject).toList();
  }

  /** Appends an item to a list, unless an equal one is there. */
  static void addOnce(JsonObject parent, String key, JsonObject item) {
    if (!items(parent, key).contains(item)) {
      parent.put(key, new JsonArray(new ArrayList<>(items(parent, key))).add(item));
    }
  }

  static void removeIf(JsonObject parent, String key, Predicate<JsonObject> unwanted) {
    if (items(parent, key).stream().anyMatch(unwanted)) {
      parent.put(
          key,
          new JsonArray(
              new ArrayList<>(items(parent, key).stream().filter(unwanted.negate()).toList())));
    }
  }

  /** Makes an item the only one of its name in a list. One that already is keeps its place. */
  static void putNamed(JsonObject parent, String key, JsonObject item) {
    Predicate<JsonObject> namesake =
        other -> item.getString("name").equals(other.getString("name"));
    if (!items(parent, key).stream().filter(namesake).toList().equals(List.of(item))) {
      List<JsonObject> others = items(parent, key).stream().filter(namesake.negate()).toList();
      parent.put(key, new JsonArray(new ArrayList<>(others)).add(item));
    }
  }

  /** Replaces or removes each member of the metadata and the spec that differs. */
  JsonArray patch() {
    JsonArray patch = new JsonArray();
    for (String section : List.of("metadata", "spec")) {
      JsonObject before = requireNonNullElse(original.getJsonObject(section), new JsonObject());
      before.fieldNames().stream()
          .filter(name -> !object(changed, section).containsKey(name))
          .forEach(
              name -> patch.add(JsonObject.of("op", "remove", "path", "/" + section + "/" + name)));
      for (Map.Entry<String, Object> member : object(changed, section)) {
        Object after = member.getValue();
        boolean emptyAndAbsent =
            new JsonObject().equals(after) && before.getValue(member.getKey()) == null;
        if (!emptyAndAbsent && !Objects.equals(before.getValue(member.getKey()), after)) {
          patch.add(
              JsonObject.of(
                  "op", "add", "path", "/" + section + "/" + member.getKey(), "value", after));
        }
      }
    }
    return patch;
  }
}
