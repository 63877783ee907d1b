package dev.berth.binding;

import dev.berth.config.BinderSettings;
import dev.berth.core.model.Ref;
import dev.berth.core.model.cluster.Report;
import dev.berth.core.model.pod.BindFact;
import dev.berth.kube.calls.Events;
import dev.berth.kube.client.ApiPaths;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.KubeApi;
import dev.berth.kube.convert.BerthJson;
import io.smallrye.mutiny.Uni;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Says how a try ended: on the pod, in an Event, and last on the request. */
record BindReports(KubeApi api, BinderSettings settings) {
  private static final Logger LOG = LoggerFactory.getLogger(BindReports.class);
  private static final int MAX_DOUBLINGS = 20;

  /** Ends only when the request has its status or is gone, since the scheduler waits for that. */
  Uni<Void> report(
      BindFact request, @Nullable Ref pod, BindFact.Progress progress, @Nullable String failure) {
    JsonObject status =
        JsonObject.of(
            "phase",
            progress.phase(),
            "reason",
            failure,
            "failedAttempts",
            progress.failures() == 0 ? null : progress.failures());
    Call call =
        Call.mergePatch(
            ApiPaths.of(request.ref()) + "/status",
            JsonObject.of("metadata", JsonObject.of("uid", request.uid()), "status", status));
    return (pod == null ? Uni.createFrom().voidItem() : tellPod(request, pod, failure))
        .chain(() -> insist(request, call, 0));
  }

  /** A shared request with no groups cannot be carried out. KAI's scheduler then makes another. */
  Uni<Void> discard(BindFact request) {
    LOG.warn("Deleting BindRequest {}, which is for a share and names no GPU group", request.ref());
    return insist(request, Call.delete(ApiPaths.of(request.ref()), request.uid()), 0);
  }

  private Uni<Void> tellPod(BindFact request, Ref pod, @Nullable String failure) {
    String reason = failure == null ? "Bound" : "BindingError";
    String message =
        failure == null
            ? "Pod bound successfully to node " + request.node()
            : "Failed to bind pod %s to node %s: %s".formatted(pod, request.node(), failure);
    JsonObject condition =
        BerthJson.condition(
            new Report.Condition("PodBound", failure == null, reason, message, Instant.now()));
    Call set =
        Call.strategicPatch(
            ApiPaths.of(pod) + "/status",
            JsonObject.of(
                "metadata",
                JsonObject.of("uid", pod.uid()),
                "status",
                JsonObject.of("conditions", JsonArray.of(condition))));
    Call event = Events.of(pod, failure == null ? Events.NORMAL : Events.WARNING, reason, message);
    return Uni.join()
        .all(api.persist(set.briefly()), api.persist(event))
        .andFailFast()
        .invoke(
            replies ->
                replies.stream()
                    .filter(reply -> !reply.gone())
                    .forEach(reply -> LOG.warn("Could not tell pod {}: {}", pod, reply.message())))
        .replaceWithVoid();
  }

  private Uni<Void> insist(BindFact request, Call call, int failures) {
    return api.send(call)
        .chain(
            reply -> {
              // The last of these means that another request now has its name.
              if (reply.gone() || reply.code() == 422) {
                return Uni.createFrom().voidItem();
              }
              LOG.warn("BindRequest {} will be written again: {}", request.ref(), reply.message());
              Duration grown =
                  settings.retryDelay().multipliedBy(1L << Math.min(failures, MAX_DOUBLINGS));
              Duration pause = Collections.min(List.of(grown, settings.maxRetryDelay()));
              return api.backOff(1, Collections.max(List.of(pause, reply.retryAfter())))
                  .chain(() -> insist(request, call, failures + 1));
            });
  }
}
