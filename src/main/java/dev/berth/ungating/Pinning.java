package dev.berth.ungating;

import dev.berth.api.KaiNames;
import dev.berth.api.Names;
import dev.berth.core.commands.Attempt;
import dev.berth.core.commands.Outcome;
import dev.berth.core.commands.Placement;
import dev.berth.core.model.Ref;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.pod.Scheduling;
import dev.berth.kube.client.Call;
import dev.berth.kube.convert.ReleaseJson;
import dev.berth.kube.convert.Selectors;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Berth's own gate: one write pins the pod, records the decision on it and removes the gate. */
record Pinning(Attempt attempt, Map<String, String> runtimeAnnotations) implements Passage {
  @Override
  public Ref pod() {
    return attempt.pod().ref();
  }

  @Override
  public String gate() {
    return Names.GATE;
  }

  @Override
  public String version() {
    return attempt.version();
  }

  /**
   * The group labels go in the same write, so no crash can leave a gated pod that looks like a
   * sharer.
   */
  @Override
  public Call patch(String version, int term) {
    Placement placed = attempt.placement();
    JsonObject metadata =
        ReleaseJson.metadata(attempt.release(), placed.groups(), attempt.pod().membership());
    if (!placed.groups().isEmpty()) {
      JsonObject annotations = metadata.getJsonObject("annotations");
      runtimeAnnotations.forEach(annotations::put);
      annotations.put(KaiNames.RECEIVED_TYPE, KaiNames.RECEIVED_FRACTION);
    }
    JsonObject spec = new JsonObject();
    String node = placed.node();
    if (node != null) {
      spec.put("affinity", Selectors.pinning(attempt.pod().demand().nodeRules().affinity(), node));
    }
    return ungate(version, term, metadata, spec);
  }

  @Override
  public Outcome written() {
    return new Outcome.Released(attempt.id());
  }

  @Override
  public @Nullable Outcome judge(Optional<PodFact> live) {
    Scheduling.Release release = live.map(pod -> pod.scheduling().release()).orElse(null);
    if (release != null
        && Objects.equals(release.node(), attempt.placement().node())
        && !inOtherGroups(live.orElseThrow())) {
      return written();
    }
    return live.filter(pod -> pod.stillAsksAs(attempt.pod())).isPresent()
        ? null
        : new Outcome.Outdated(attempt.id());
  }

  @Override
  public Outcome failed(String cause) {
    return new Outcome.Failed(attempt.id(), cause);
  }

  @Override
  public String destination() {
    String node = attempt.placement().node();
    return node == null ? "its own scheduler" : "node " + node;
  }

  /** An earlier leader's release may have reached the same node. */
  private boolean inOtherGroups(PodFact pod) {
    List<String> groups = pod.sharing().groups();
    return attempt.placement().node() != null
        && !groups.isEmpty()
        && !groups.equals(attempt.placement().groups());
  }
}
