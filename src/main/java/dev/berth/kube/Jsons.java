package dev.berth.kube;

import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import io.vertx.core.json.JsonObject;

/** Berth's reports and fabric8's objects as JSON. Vert.x can encode neither. */
public final class Jsons {
  private static final KubernetesSerialization SERIALIZATION = new KubernetesSerialization();

  private Jsons() {}

  public static JsonObject of(Object value) {
    return new JsonObject(SERIALIZATION.asJson(value));
  }
}
