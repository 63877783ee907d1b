package dev.berth.kube.devices;

import static dev.berth.kube.devices.DeviceJson.number;
import static dev.berth.kube.devices.DeviceJson.selectors;
import static dev.berth.kube.devices.DeviceJson.values;
import static dev.berth.kube.json.Trees.at;
import static dev.berth.kube.json.Trees.items;
import static dev.berth.kube.json.Trees.string;

import dev.berth.core.model.Key;
import dev.berth.core.model.cluster.Toleration;
import dev.berth.core.model.device.DeviceAsk;
import dev.berth.core.model.device.DeviceAsk.Choice;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A ResourceClaim's {@code spec.devices}, to and from the API's form. What is written reads back
 * equal.
 */
public final class DeviceAsks {
  private DeviceAsks() {}

  /** A ResourceClaim that goes with the pod of this name and uid. */
  public static JsonObject claim(Key key, String pod, String uid, DeviceAsk ask) {
    JsonObject owner =
        JsonObject.of(
            "apiVersion", "v1", "kind", "Pod", "name", pod, "uid", uid, "controller", true);
    return JsonObject.of(
        "apiVersion", DeviceFacts.CLAIM.apiVersion(),
        "kind", DeviceFacts.CLAIM.kind(),
        "metadata",
            JsonObject.of(
                "name",
                key.name(),
                "namespace",
                key.namespace(),
                "ownerReferences",
                JsonArray.of(owner)),
        "spec", JsonObject.of("devices", write(ask)));
  }

  public static JsonObject write(DeviceAsk ask) {
    return JsonObject.of(
        "requests", new JsonArray(ask.requests().stream().map(DeviceAsks::write).toList()),
        "constraints",
            new JsonArray(
                ask.constraints().stream()
                    .map(
                        each ->
                            JsonObject.of(
                                "requests",
                                new JsonArray(each.requests()),
                                each.distinct() ? "distinctAttribute" : "matchAttribute",
                                each.attribute()))
                    .toList()));
  }

  private static JsonObject write(DeviceAsk.Request request) {
    String name = request.name();
    List<Choice> choices = request.choices();
    return choices.size() == 1 && !choices.get(0).name().contains("/")
        ? JsonObject.of("name", name, "exactly", write(choices.get(0)))
        : JsonObject.of(
            "name",
            name,
            "firstAvailable",
            new JsonArray(
                choices.stream()
                    .map(each -> write(each).put("name", each.name().substring(name.length() + 1)))
                    .toList()));
  }

  private static JsonObject write(Choice choice) {
    JsonObject json =
        JsonObject.of(
            "deviceClassName",
            choice.className(),
            "selectors",
            new JsonArray(
                choice.selectors().stream()
                    .map(each -> JsonObject.of("cel", JsonObject.of("expression", each)))
                    .toList()),
            "tolerations",
            new JsonArray(
                choice.tolerations().stream()
                    .map(
                        each ->
                            JsonObject.of(
                                "key",
                                each.key(),
                                "operator",
                                each.operator(),
                                "value",
                                each.value(),
                                "effect",
                                each.effect()))
                    .toList()));
    if (choice.adminAccess()) {
      json.put("adminAccess", true);
    }
    if (!choice.capacity().isEmpty()) {
      JsonObject amounts = new JsonObject();
      choice.capacity().forEach((name, amount) -> amounts.put(name, amount.toPlainString()));
      json.put("capacity", JsonObject.of("requests", amounts));
    }
    return choice.count() == Choice.ALL
        ? json.put("allocationMode", "All")
        : json.put("count", choice.count());
  }

  public static DeviceAsk read(@Nullable Object devices) {
    return new DeviceAsk(
        items(at(devices, "requests")).stream().map(DeviceAsks::request).toList(),
        items(at(devices, "constraints")).stream()
            .map(
                each ->
                    new DeviceAsk.Constraint(
                        items(at(each, "requests")).stream().map(String::valueOf).toList(),
                        string(each, "matchAttribute") + string(each, "distinctAttribute"),
                        at(each, "distinctAttribute") != null))
            .toList());
  }

  /** One with a mode that a later Kubernetes has added gets no choice. */
  private static DeviceAsk.Request request(Object json) {
    String name = string(json, "name");
    Map<String, Object> choices = new LinkedHashMap<>();
    Stream.ofNullable(at(json, "exactly")).forEach(exact -> choices.put(name, exact));
    items(at(json, "firstAvailable"))
        .forEach(each -> choices.put(name + "/" + string(each, "name"), each));
    boolean known =
        choices.values().stream()
            .allMatch(
                each -> List.of("", "ExactCount", "All").contains(string(each, "allocationMode")));
    return new DeviceAsk.Request(
        name,
        known
            ? choices.entrySet().stream()
                .map(each -> choice(each.getKey(), each.getValue()))
                .toList()
            : List.of());
  }

  private static Choice choice(String name, Object json) {
    return new Choice(
        name,
        string(json, "deviceClassName"),
        selectors(json),
        string(json, "allocationMode").equals("All") ? Choice.ALL : number(at(json, "count"), 1),
        Boolean.TRUE.equals(at(json, "adminAccess")),
        items(at(json, "tolerations")).stream()
            .map(
                each ->
                    new Toleration(
                        string(each, "key"),
                        string(each, "operator"),
                        string(each, "value"),
                        string(each, "effect"),
                        null))
            .toList(),
        // Sorted, since the name of a gang's set is a digest of this.
        Collections.unmodifiableMap(
            new TreeMap<>(
                values(
                    at(json, "capacity", "requests"),
                    each -> DeviceJson.amount(each).stripTrailingZeros()))));
  }
}
