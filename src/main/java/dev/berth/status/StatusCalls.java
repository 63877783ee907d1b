package dev.berth.status;

import dev.berth.api.Names;
import dev.berth.core.facts.Notice;
import dev.berth.core.facts.Ref;
import dev.berth.kube.ApiPaths;
import dev.berth.kube.Call;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/** The requests that write conditions and Events. */
final class StatusCalls {
  private static final int MAX_EVENT_MESSAGE = 1024;

  private StatusCalls() {}

  /** Sets or removes the {@code Waiting} condition, and touches no other. */
  static Call waiting(Ref pod, @Nullable Notice notice, boolean newReason) {
    JsonObject condition = JsonObject.of("type", Names.WAITING);
    if (notice == null) {
      condition.put("$patch", "delete");
    } else {
      condition
          .put("status", "True")
          .put("reason", notice.reason())
          .put("message", notice.message());
      if (newReason) {
        condition.put("lastTransitionTime", now());
      }
    }
    return Call.strategicPatch(
        ApiPaths.pod(pod.key()) + "/status",
        JsonObject.of(
            "metadata", JsonObject.of("uid", pod.uid()),
            "status", JsonObject.of("conditions", JsonArray.of(condition))));
  }

  /** Named here and not by the server, so that a retry after a lost reply makes no second one. */
  static Call warning(Ref pod, String reason, String message) {
    String name = pod.uid() + "." + Long.toHexString(ThreadLocalRandom.current().nextLong());
    JsonObject subject =
        JsonObject.of(
            "apiVersion",
            "v1",
            "kind",
            "Pod",
            "namespace",
            pod.namespace(),
            "name",
            pod.name(),
            "uid",
            pod.uid());
    return Call.create(
        ApiPaths.collection("v1", pod.namespace(), "events"),
        JsonObject.of("apiVersion", "v1", "kind", "Event", "metadata", JsonObject.of("name", name))
            .put("involvedObject", subject)
            .put("type", "Warning")
            .put("reason", reason)
            .put("message", message.substring(0, Math.min(message.length(), MAX_EVENT_MESSAGE)))
            .put("source", JsonObject.of("component", "berth"))
            .put("firstTimestamp", now())
            .put("lastTimestamp", now())
            .put("count", 1));
  }

  private static String now() {
    return Instant.now().truncatedTo(ChronoUnit.SECONDS).toString();
  }
}
