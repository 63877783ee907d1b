package dev.berth.dra;

import dev.berth.testing.Yaml;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;

/** Seeded ResourceSlices and ResourceClaims, as manifests. */
final class RandomDevices {
  static final String DRIVER = "gpu.example.com";
  static final String ATTRIBUTE = "device.attributes['" + DRIVER + "'].";

  private final Random random;

  /** Whether it makes only what several pods can be promised at once. */
  private final boolean plain;

  /** The scheduler of 1.34.3 panics at a count above 1 on a device that allows several. */
  private boolean consumable;

  RandomDevices(long seed) {
    random = new Random(seed * 0x9E3779B97F4A7C15L);
    plain = seed % 3 == 0;
  }

  JsonObject slice(String node) {
    int kind = plain ? 2 : random.nextInt(5);
    consumable = kind == 0;
    JsonArray devices = new JsonArray();
    int size = kind == 0 ? 1 + random.nextInt(2) : 3 + random.nextInt(4);
    for (int i = 0; i < size; i++) {
      JsonObject attributes =
          JsonObject.of(
              "model",
              Map.of("string", any("a100", "a100", "l4")),
              "cuda",
              Map.of("version", any("7.5.0", "8.0.0", "9.0.0-rc.1")));
      if (!oneIn(15)) {
        attributes.put("numa", Map.of("int", random.nextInt(2)));
      }
      JsonObject memory = JsonObject.of("value", any("24Gi", "40Gi"));
      JsonObject device =
          JsonObject.of(
              "name", "gpu-" + i, "attributes", attributes, "capacity", Map.of("memory", memory));
      if (kind == 0) {
        device.put("allowMultipleAllocations", true);
        memory.mergeIn(
            Yaml.json(
                any(
                    "{}",
                    "requestPolicy: {default: 8Gi, validValues: [8Gi, 16Gi]}",
                    "requestPolicy: {default: 4Gi, validRange: {min: 4Gi, max: 20Gi, step: 8Gi}}")));
      } else if (kind == 1) {
        device.put(
            "consumesCounters",
            List.of(
                Map.of(
                    "counterSet",
                    "card-" + i % 2,
                    "counters",
                    Map.of("slices", Map.of("value", any("1", "2", "4"))))));
      }
      if (oneIn(8)) {
        device.put("taints", List.of(Map.of("key", "broken", "effect", "NoSchedule")));
      }
      devices.add(device);
    }
    JsonObject slice =
        Yaml.json(
            "{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: %s}, spec: {driver: %s, nodeName: %1$s, pool: {name: %1$s, generation: 1, resourceSliceCount: 1}}}"
                .formatted(node, DRIVER));
    slice.getJsonObject("spec").put("devices", devices);
    if (kind == 1) {
      slice
          .getJsonObject("spec")
          .put(
              "sharedCounters",
              Stream.of("card-0", "card-1")
                  .map(
                      name ->
                          Map.of("name", name, "counters", Map.of("slices", Map.of("value", "4"))))
                  .toList());
    }
    return slice;
  }

  JsonObject claim(String name, String deviceClass) {
    JsonArray requests = new JsonArray();
    for (int i = 0; i < (oneIn(4) ? 2 : 1); i++) {
      requests.add(
          !plain && oneIn(6)
              ? JsonObject.of(
                  "name",
                  "r" + i,
                  "firstAvailable",
                  List.of(
                      choice(deviceClass).put("name", "best"),
                      choice(deviceClass).put("name", "next")))
              : JsonObject.of("name", "r" + i, "exactly", choice(deviceClass)));
    }
    JsonObject devices = JsonObject.of("requests", requests);
    if (!plain && oneIn(4)) {
      devices.put(
          "constraints",
          List.of(
              Map.of(
                  "requests",
                  oneIn(3) ? List.of("r0") : List.of(),
                  oneIn(3) ? "distinctAttribute" : "matchAttribute",
                  DRIVER + "/" + any("numa", "model"))));
    }
    return JsonObject.of(
        "apiVersion",
        "resource.k8s.io/v1",
        "kind",
        "ResourceClaim",
        "metadata",
        Map.of("name", name),
        "spec",
        Map.of("devices", devices));
  }

  private JsonObject choice(String deviceClass) {
    JsonObject choice = JsonObject.of("deviceClassName", deviceClass);
    if (!plain && oneIn(10)) {
      choice.put("allocationMode", "All");
    } else {
      choice.put("count", oneIn(4) && !consumable ? 2 : 1);
    }
    if (oneIn(plain ? 6 : 2)) {
      choice.put(
          "selectors",
          List.of(
              Map.of(
                  "cel",
                  Map.of(
                      "expression",
                      any(
                          ATTRIBUTE + "model == 'a100'",
                          ATTRIBUTE + "model.upperAscii().startsWith('L')",
                          ATTRIBUTE + "numa == 1",
                          ATTRIBUTE + "?numa.orValue(0) == 0",
                          ATTRIBUTE + "cuda.isGreaterThan(semver('7.5.0'))",
                          "device.capacity['"
                              + DRIVER
                              + "'].memory.compareTo(quantity('30Gi')) > 0")))));
    }
    if (!plain && oneIn(3)) {
      choice.put(
          "capacity", Map.of("requests", Map.of("memory", any("2Gi", "10Gi", "18Gi", "30Gi"))));
    }
    if (oneIn(6)) {
      choice.put("tolerations", List.of(Map.of("key", "broken", "operator", "Exists")));
    }
    return choice;
  }

  private boolean oneIn(int odds) {
    return random.nextInt(odds) == 0;
  }

  private String any(String... items) {
    return items[random.nextInt(items.length)];
  }
}
