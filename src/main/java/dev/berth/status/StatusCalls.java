package dev.berth.status;

import static java.util.Objects.requireNonNull;

import dev.berth.api.Names;
import dev.berth.core.commands.Command;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Ref;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.cluster.Report;
import dev.berth.core.model.pod.PodFact;
import dev.berth.kube.client.ApiPaths;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.Terms;
import dev.berth.kube.convert.BerthJson;
import dev.berth.kube.convert.ReleaseJson;
import dev.berth.kube.json.Fields;
import dev.berth.kube.json.Jsons;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.List;

/** The requests that write statuses, conditions and Events. */
final class StatusCalls {

  private StatusCalls() {}

  /** Sets or removes the {@code Waiting} condition, and touches nothing else. */
  static Call waiting(Command.Explain explain) {
    Ref subject = explain.subject();
    WaitingCondition condition = explain.condition();
    JsonObject metadata = JsonObject.of("uid", subject.uid());
    String path = ApiPaths.of(subject) + "/status";
    if (subject.kind() == ObjectKind.CLAIM) {
      List<JsonObject> conditions =
          Fields.nonEmpty(
              BerthJson.waiting(condition, explain.since(), explain.generation()).stream()
                  .map(Jsons::of)
                  .toList());
      return Call.mergePatch(
          path,
          JsonObject.of("metadata", metadata, "status", JsonObject.of("conditions", conditions)));
    }
    JsonObject entry =
        condition == null
            ? JsonObject.of("type", Names.WAITING, "$patch", "delete")
            : BerthJson.condition(
                new Report.Condition(
                    Names.WAITING, true, condition.reason(), condition.message(), explain.since()));
    return Call.strategicPatch(
        path,
        JsonObject.of(
            "metadata", metadata, "status", JsonObject.of("conditions", JsonArray.of(entry))));
  }

  static Call report(Command.Publish publish) {
    JsonObject sameObject =
        JsonObject.of("op", "test", "path", "/metadata/uid", "value", publish.subject().uid());
    return replaceStatus(publish.subject(), sameObject, BerthJson.report(publish.report()));
  }

  /** Replaces a whole status, after a JSON patch operation that makes the write conditional. */
  static Call replaceStatus(Ref subject, JsonObject condition, JsonObject status) {
    return Call.jsonPatch(
        ApiPaths.of(subject) + "/status",
        JsonArray.of(condition, JsonObject.of("op", "add", "path", "/status", "value", status)));
  }

  static Call finalizers(Ref subject, String version, List<String> finalizers) {
    return Call.mergePatch(
        ApiPaths.of(subject),
        JsonObject.of(
            "metadata", JsonObject.of("resourceVersion", version, "finalizers", finalizers)));
  }

  static Call rejections(Command.RecordRejections record) {
    String value =
        record.rejections().isEmpty() ? null : BerthJson.rejections(record.rejections()).encode();
    JsonObject metadata =
        JsonObject.of(
            "uid", record.vm().uid(), "annotations", JsonObject.of(Names.REJECTED_NODES, value));
    return Call.mergePatch(ApiPaths.of(record.vm()), JsonObject.of("metadata", metadata));
  }

  static Call hold(Command.StoreHold hold) {
    JsonObject metadata =
        JsonObject.of(
            "uid", hold.pod().uid(), "annotations", JsonObject.of(Names.HOLD, hold.node()));
    return Call.mergePatch(ApiPaths.of(hold.pod()), JsonObject.of("metadata", metadata));
  }

  static Call marks(PodFact pod, int term) {
    JsonObject metadata =
        ReleaseJson.metadata(
            requireNonNull(pod.scheduling().release()), pod.sharing().groups(), pod.membership());
    return Call.mergePatch(
        ApiPaths.of(pod.ref()),
        Terms.mark(JsonObject.of("metadata", metadata.put("uid", pod.uid())), term));
  }
}
