package dev.berth.kube.manifests;

import dev.berth.config.Settings;
import dev.berth.core.explain.ClusterSnapshot;
import dev.berth.core.model.Key;
import dev.berth.core.model.claim.ClaimPhase;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.pod.PodSeen;
import dev.berth.core.report.Forecast;
import dev.berth.core.report.Overview;
import dev.berth.core.report.Use;
import io.vertx.core.json.JsonObject;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The nodes of a scenario that are cordoned or gone, and what that means for what is on them. */
final class NodeOutages {
  /** By pod, the node of the one that it stands in for. */
  final Map<Key, String> formerNodes = new HashMap<>();

  private final ScenarioFacts facts;
  private final Settings settings;
  private final Forecast notes;
  private final Map<Key, Document> podDocuments = new HashMap<>();
  private final Set<String> cordoned = new HashSet<>();
  private boolean removed;

  NodeOutages(ScenarioFacts facts, Settings settings, Forecast notes) {
    this.facts = facts;
    this.settings = settings;
    this.notes = notes;
  }

  /** Keeps a pod's manifest, from which its successor would be made. */
  void remember(Document pod) {
    podDocuments.put(pod.key(), pod);
  }

  /** How long it takes until all has followed. */
  Duration span() {
    return removed ? settings.lossGrace() : Duration.ZERO;
  }

  void cordon(NodeFact node) {
    facts.put(node.asCordoned());
    cordoned.add(node.name());
  }

  /** Returns the pods that controllers would make in place of those on the node. */
  List<Document> remove(NodeFact node) {
    facts.remove(node);
    removed = true;
    List<String> gpuResources = facts.gpuResources(settings);
    List<Document> successors = new ArrayList<>();
    for (PodSeen seen :
        facts
            .all(PodSeen.class)
            .filter(
                each ->
                    node.name().equals(each.pod().scheduling().countsOn())
                        && !each.pod().finished())
            .toList()) {
      PodFact pod = seen.pod();
      facts.remove(seen);
      Document document = podDocuments.get(pod.ref().key());
      if (!(AsIf.usesGpus(pod, gpuResources)
              || (settings.readsDra() && !pod.demand().devices().named().isEmpty()))
          || pod.ref().namespace().equals(settings.reservation().namespace())) {
        continue;
      }
      if (pod.controller() != null && pod.vmi() == null && document != null && !pod.terminating()) {
        formerNodes.put(pod.ref().key(), node.name());
        successors.add(successor(document));
      } else {
        notes
            .lost()
            .add(
                new Forecast.Item(
                    Use.POD,
                    pod.ref().namespace(),
                    pod.ref().name(),
                    "",
                    node.name(),
                    "NodeRemoved",
                    pod.vmi() != null
                        ? "its VMI ends with the node"
                        : "nothing would make it again",
                    "",
                    false));
      }
    }
    return successors;
  }

  void noteWhatStays(ClusterSnapshot snapshot, Forecast forecast) {
    if (cordoned.isEmpty()) {
      return;
    }
    Set<String> leaving =
        Stream.concat(forecast.moved().stream(), forecast.lost().stream())
            .map(item -> item.kind() + " " + new Key(item.namespace(), item.name()))
            .collect(Collectors.toSet());
    Overview overview = snapshot.overview();
    for (Overview.Claim claim : overview.claims()) {
      Key key = new Key(claim.namespace(), claim.name());
      if (cordoned.contains(claim.node())
          && !claim.phase().equals(ClaimPhase.LOST.label())
          && !leaving.contains(Use.CLAIM + " " + key)) {
        notes
            .stays()
            .add(
                Forecast.Item.of(
                    Use.CLAIM,
                    key,
                    claim.node(),
                    "",
                    claim.user().isEmpty()
                        ? "no other node has room for it, or its class keeps claims on a cordoned node"
                        : claim.user() + " uses it"));
      }
    }
    overview.nodes().stream()
        .filter(node -> cordoned.contains(node.name()))
        .flatMap(node -> node.uses().stream())
        .filter(use -> !use.kind().equals(Use.CLAIM) && !use.vacant())
        .map(
            use ->
                Forecast.Item.of(
                    Use.POD,
                    new Key(use.namespace(), use.name()),
                    use.node(),
                    "",
                    "a cordon moves no running pod"))
        .distinct()
        .forEach(notes.stays()::add);
  }

  /** Admission takes the marks of its release. */
  private static Document successor(Document original) {
    JsonObject pod = original.json().copy();
    pod.remove("status");
    pod.getJsonObject("spec").remove("nodeName");
    return new Document(original.source(), pod);
  }
}
