package dev.berth.ungating;

import dev.berth.core.commands.Outcome;
import dev.berth.core.model.Ref;
import dev.berth.core.model.pod.PodFact;
import dev.berth.kube.client.ApiPaths;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.Terms;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One pod's way through one gate: the write, and what each way of ending means. */
interface Passage {
  Ref pod();

  String gate();

  /** The version of the pod that was decided on. */
  String version();

  /** The patch, conditional on a version. */
  Call patch(String version, int term);

  Outcome written();

  /** How it ends for a pod as it now is, or gone; null if the patch still applies. */
  @Nullable Outcome judge(Optional<PodFact> live);

  Outcome failed(String cause);

  /** Where the pod goes, for the log. */
  String destination();

  /** Adds to a patch the removal of one gate, and the condition that nobody has changed the pod. */
  default Call ungate(String version, int term, JsonObject metadata, JsonObject spec) {
    metadata.put("uid", pod().uid()).put("resourceVersion", version);
    spec.put("schedulingGates", JsonArray.of(JsonObject.of("$patch", "delete", "name", gate())));
    return Call.strategicPatch(
        ApiPaths.of(pod()), Terms.mark(JsonObject.of("metadata", metadata, "spec", spec), term));
  }
}
