package dev.berth.kube.client;

import dev.berth.api.Names;
import io.vertx.core.json.JsonObject;

/**
 * Marks a decision with its leader's term, by which the API server refuses one that comes too late.
 */
public final class Terms {
  private Terms() {}

  /** Adds the annotation to an object or a patch. Term zero is that of a process with no rivals. */
  public static JsonObject mark(JsonObject object, int term) {
    JsonObject metadata = object.getJsonObject("metadata");
    if (term > 0) {
      metadata.put(
          "annotations",
          metadata
              .getJsonObject("annotations", new JsonObject())
              .put(Names.TERM, Integer.toString(term)));
    }
    return object;
  }
}
