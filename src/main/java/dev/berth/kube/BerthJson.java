package dev.berth.kube;

import dev.berth.api.GpuClaim;
import dev.berth.core.facts.ClaimStatus;
import dev.berth.core.facts.ObjectKind;
import dev.berth.core.facts.Ref;
import dev.berth.core.facts.Rejection;
import dev.berth.core.facts.Report;
import dev.berth.core.facts.WaitingCondition;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The statuses of Berth's own objects, as the API server takes them. */
public final class BerthJson {
  private BerthJson() {}

  public static JsonObject claimStatus(ClaimStatus status, JsonArray conditions) {
    Ref user = status.user();
    return present(
        JsonObject.of(
            "phase", Fields.nonEmpty(status.phase().label()),
            "nodeName", status.node(),
            "boundAt", time(status.boundAt()),
            "attachedTo",
                user == null
                    ? null
                    : JsonObject.of(
                        user.kind() == ObjectKind.VMI ? "vmi" : "pod",
                        user.name(),
                        "uid",
                        user.uid()),
            "shortSince", time(status.shortSince()),
            "rejectedNodes", status.rejections().isEmpty() ? null : rejections(status.rejections()),
            "conditions", conditions.isEmpty() ? null : conditions));
  }

  /** A claim's conditions: {@code Waiting}, or none. */
  public static JsonArray waiting(
      @Nullable WaitingCondition condition, Instant since, long generation) {
    return condition == null
        ? new JsonArray()
        : JsonArray.of(
            condition(
                    new Report.Condition(
                        GpuClaim.WAITING, true, condition.reason(), condition.message(), since))
                .put("observedGeneration", generation));
  }

  public static JsonArray rejections(List<Rejection> rejections) {
    return new JsonArray(
        rejections.stream()
            .map(
                each ->
                    JsonObject.of(
                        "nodeName",
                        each.node(),
                        "reason",
                        each.reason(),
                        "until",
                        time(each.until())))
            .toList());
  }

  public static JsonObject report(Report report) {
    JsonObject status =
        JsonObject.of(
            "conditions", report.conditions().stream().map(BerthJson::condition).toList());
    if (report instanceof Report.OfClass ofClass) {
      status.put("free", ofClass.free()).put("maxFreePerNode", ofClass.maxFreePerNode());
    } else if (report instanceof Report.OfBudget ofBudget) {
      status.put("used", ofBudget.used()).put("remaining", ofBudget.remaining());
    }
    return status;
  }

  public static JsonObject condition(Report.Condition condition) {
    return JsonObject.of(
        "type", condition.type(),
        "status", condition.holds() ? "True" : "False",
        "reason", condition.reason(),
        "message", condition.message(),
        "lastTransitionTime", time(condition.since()));
  }

  public static @Nullable String time(@Nullable Instant time) {
    return time == null ? null : time.truncatedTo(ChronoUnit.SECONDS).toString();
  }

  private static JsonObject present(JsonObject object) {
    object.getMap().values().removeIf(Objects::isNull);
    return object;
  }
}
