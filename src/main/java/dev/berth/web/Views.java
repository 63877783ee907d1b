package dev.berth.web;

import dev.berth.core.report.Overview;
import dev.berth.kube.json.Jsons;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** An overview as the page keeps it: named lists of items by key. */
record Views(List<String> levels, Map<String, Map<String, Record>> lists) {
  static final Views NONE = new Views(List.of(), Map.of());

  static Views of(Overview all) {
    return new Views(
        all.levels(),
        Map.of(
            "classes",
            byKey(all.classes(), Overview.Pool::name),
            "budgets",
            byKey(all.budgets(), Overview.Budget::name),
            "waiting",
            byKey(all.waiting(), each -> each.kind() + "/" + each.namespace() + "/" + each.name()),
            "nodes",
            byKey(all.nodes(), Overview.Machine::name),
            "claims",
            byKey(all.claims(), each -> each.namespace() + "/" + each.name()),
            "gangs",
            byKey(all.gangs(), each -> each.namespace() + "/" + each.name()),
            "evictions",
            byKey(all.evictions(), each -> each.namespace() + "/" + each.name()),
            "groups",
            byKey(all.groups(), each -> each.node() + "/" + each.id())));
  }

  /** Per list that differs, its new and changed items, and all its keys if those have changed. */
  JsonObject since(Views earlier) {
    JsonObject changes = new JsonObject();
    lists.forEach(
        (name, items) -> {
          Map<String, Record> before = earlier.lists.getOrDefault(name, Map.of());
          List<JsonArray> set = new ArrayList<>();
          items.forEach(
              (key, item) -> {
                if (!item.equals(before.get(key))) {
                  set.add(JsonArray.of(key, Jsons.of(item)));
                }
              });
          List<String> keys = List.copyOf(items.keySet());
          boolean reordered = !keys.equals(List.copyOf(before.keySet()));
          if (reordered || !set.isEmpty()) {
            changes.put(name, JsonObject.of("set", set, "keys", reordered ? keys : null));
          }
        });
    return JsonObject.of("levels", levels, "lists", changes);
  }

  private static <T extends Record> Map<String, Record> byKey(
      List<T> items, Function<T, String> key) {
    Map<String, Record> byKey = new LinkedHashMap<>();
    items.forEach(item -> byKey.put(key.apply(item), item));
    return byKey;
  }
}
