package dev.berth.testing;

import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import io.vertx.core.json.JsonObject;
import java.util.Map;

/** Lets a test say the unusual parts of an object in YAML. */
public final class Yaml {
  private static final KubernetesSerialization SERIALIZATION = new KubernetesSerialization();

  private Yaml() {}

  public static JsonObject json(String yaml) {
    // A leading brace would have it read as strict JSON.
    return new JsonObject(SERIALIZATION.asJson(SERIALIZATION.unmarshal("---\n" + yaml, Map.class)));
  }

  public static JsonObject json(HasMetadata object) {
    return new JsonObject(SERIALIZATION.asJson(object));
  }

  public static <T> T as(JsonObject json, Class<T> type) {
    return SERIALIZATION.unmarshal(json.encode(), type);
  }

  /** A copy of the object with the YAML merged in. Lists are replaced. */
  static <T extends HasMetadata> T merge(T object, String yaml, Class<T> type) {
    return as(json(object).mergeIn(json(yaml), true), type);
  }
}
