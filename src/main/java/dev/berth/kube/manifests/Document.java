package dev.berth.kube.manifests;

import dev.berth.core.model.Key;
import dev.berth.core.report.Forecast;
import dev.berth.kube.json.Trees;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.Locale;

/**
 * One object, from a file or from a listing.
 *
 * @param source where it is from, such as "pods.yaml:12"
 * @param trimmed whether parts that no decision rests on have been dropped
 */
public record Document(String source, JsonObject json, boolean trimmed) {
  public Document(String source, JsonObject json) {
    this(source, json, false);
  }

  public String kind() {
    return Trees.string(json, "kind");
  }

  /** Empty for the core group. */
  public String group() {
    return Trees.string(json, "apiVersion").replaceFirst("/?[^/]*$", "");
  }

  public JsonObject metadata() {
    return json.getJsonObject("metadata");
  }

  public Key key() {
    return new Key(
        Trees.string(json, "metadata", "namespace"), Trees.string(json, "metadata", "name"));
  }

  public InputException error(String problem) {
    return new InputException("%s: %s %s: %s".formatted(source, kind(), key().name(), problem));
  }

  public String uid() {
    return Trees.string(json, "metadata", "uid");
  }

  /** Such as "apps Deployment". */
  String groupAndKind() {
    return group() + " " + kind();
  }

  /** As the controller of what it makes. */
  JsonArray asOwner() {
    return JsonArray.of(
        JsonObject.of(
            "apiVersion",
            json.getValue("apiVersion"),
            "kind",
            kind(),
            "name",
            key().name(),
            "uid",
            uid(),
            "controller",
            true));
  }

  Forecast.Item item(String node, String reason, String message) {
    return Forecast.Item.of(kind().toLowerCase(Locale.ROOT), key(), node, reason, message);
  }
}
