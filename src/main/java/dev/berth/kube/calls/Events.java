package dev.berth.kube.calls;

import dev.berth.core.model.Digests;
import dev.berth.core.model.Owner;
import dev.berth.core.model.Ref;
import dev.berth.kube.client.ApiPaths;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.client.Call;
import dev.berth.kube.convert.BerthJson;
import io.vertx.core.json.JsonObject;
import java.time.Instant;
import java.util.concurrent.ThreadLocalRandom;

/** Events about objects. */
public final class Events {
  public static final String NORMAL = "Normal";
  public static final String WARNING = "Warning";

  private static final int MAX_MESSAGE = 1024;

  private Events() {}

  /** Named here and not by the server, so that a retry after a lost reply makes no second one. */
  public static Call of(Ref subject, String type, String reason, String message) {
    String name = subject.uid() + "." + Long.toHexString(ThreadLocalRandom.current().nextLong());
    return event(
        name,
        subject.namespace(),
        ApiType.of(subject.kind()).reference(subject),
        type,
        reason,
        message);
  }

  /**
   * A Warning that is named after what it says, so that it is stored once however often it is sent.
   */
  public static Call once(String namespace, Owner subject, String reason, String message) {
    JsonObject reference =
        JsonObject.of(
            "apiVersion",
            subject.apiVersion(),
            "kind",
            subject.kind(),
            "name",
            subject.name(),
            "uid",
            subject.uid());
    return event(
        "berth." + Digests.sha256(subject.uid() + message, 32),
        namespace,
        reference,
        WARNING,
        reason,
        message);
  }

  private static Call event(
      String name,
      String namespace,
      JsonObject subject,
      String type,
      String reason,
      String message) {
    String now = BerthJson.time(Instant.now());
    return Call.create(
        ApiPaths.collection("v1", namespace.isEmpty() ? "default" : namespace, "events"),
        JsonObject.of("apiVersion", "v1", "kind", "Event", "metadata", JsonObject.of("name", name))
            .put("involvedObject", subject.put("namespace", namespace))
            .put("type", type)
            .put("reason", reason)
            .put("message", message.substring(0, Math.min(message.length(), MAX_MESSAGE)))
            .put("source", JsonObject.of("component", "berth"))
            .put("firstTimestamp", now)
            .put("lastTimestamp", now)
            .put("count", 1));
  }
}
