package dev.berth.kube;

import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import io.vertx.core.json.JsonObject;

/** Berth's reports as JSON. Vert.x cannot encode a record. */
public final class Jsons {
  private static final KubernetesSerialization SERIALIZATION = new KubernetesSerialization();

  private Jsons() {}

  public static JsonObject of(Record report) {
    return new JsonObject(SERIALIZATION.asJson(report));
  }
}
