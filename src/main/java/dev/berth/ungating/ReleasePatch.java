package dev.berth.ungating;

import dev.berth.api.KaiNames;
import dev.berth.api.Names;
import dev.berth.core.facts.NodeTerm;
import dev.berth.core.facts.PodFact;
import dev.berth.core.placement.Attempt;
import dev.berth.core.placement.Decision;
import dev.berth.kube.ApiPaths;
import dev.berth.kube.Call;
import dev.berth.kube.Charges;
import dev.berth.kube.PodSharing;
import dev.berth.kube.Selectors;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.HashMap;

/** The one write that pins a pod, records the decision on it and removes Berth's gate. */
final class ReleasePatch {
  private ReleasePatch() {}

  /**
   * The group labels go in the same write, so no crash can leave a gated pod that looks like a
   * sharer. The version makes it fail if anyone has changed the pod since it was read.
   */
  static Call of(Attempt attempt, String version) {
    PodFact pod = attempt.pod();
    Decision.Placed placed = attempt.placed();
    JsonObject annotations =
        JsonObject.of(Names.CHARGE, Charges.write(placed.charges()), Names.NODE, placed.node());
    JsonObject metadata =
        JsonObject.of("uid", pod.uid(), "resourceVersion", version, "annotations", annotations);
    if (!placed.groups().isEmpty()) {
      annotations.put(KaiNames.RECEIVED_TYPE, KaiNames.RECEIVED_FRACTION);
      metadata.put(
          "labels", new JsonObject(new HashMap<>(PodSharing.groupLabels(placed.groups()))));
    }
    JsonObject spec =
        JsonObject.of(
            "schedulingGates", JsonArray.of(JsonObject.of("$patch", "delete", "name", Names.GATE)));
    String node = placed.node();
    if (node != null) {
      JsonArray terms =
          Selectors.toJson(NodeTerm.pinned(pod.demand().nodeRules().affinity(), node));
      JsonObject required = JsonObject.of("nodeSelectorTerms", terms);
      spec.put(
          "affinity",
          JsonObject.of(
              "nodeAffinity",
              JsonObject.of("requiredDuringSchedulingIgnoredDuringExecution", required)));
    }
    return Call.strategicPatch(
        ApiPaths.pod(pod.ref().key()), JsonObject.of("metadata", metadata, "spec", spec));
  }
}
