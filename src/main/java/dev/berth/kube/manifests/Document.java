package dev.berth.kube.manifests;

import dev.berth.core.model.Key;
import dev.berth.kube.json.Trees;
import io.vertx.core.json.JsonObject;

/**
 * One object, from a file or from a listing.
 *
 * @param source where it is from, such as "pods.yaml:12"
 */
public record Document(String source, JsonObject json) {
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
}
