package dev.berth.kube.json;

import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import io.vertx.core.json.JsonObject;
import org.jspecify.annotations.Nullable;

/** Converts between JSON and Berth's records or fabric8's objects. Vert.x can encode neither. */
public final class Jsons {
  private static final KubernetesSerialization SERIALIZATION = new KubernetesSerialization();

  private Jsons() {}

  public static JsonObject of(Object value) {
    return new JsonObject(SERIALIZATION.asJson(value));
  }

  /** A part of an untyped object, such as its spec, as one of the records in {@code api}. */
  public static <T> @Nullable T part(GenericKubernetesResource object, String name, Class<T> type) {
    Object part = object.getAdditionalProperties().get(name);
    return part == null ? null : SERIALIZATION.convertValue(part, type);
  }

  /** One YAML document, with the line that starts it. */
  public static String yaml(JsonObject json) {
    return SERIALIZATION.asYaml(new JsonObject(json.encode()).getMap());
  }
}
