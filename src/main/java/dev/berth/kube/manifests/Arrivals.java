package dev.berth.kube.manifests;

import static dev.berth.kube.json.Trees.at;

import dev.berth.api.KubeVirtNames;
import dev.berth.core.model.Charge;
import dev.berth.core.model.claim.VmiFact;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.gang.GangFact;
import dev.berth.core.model.gang.OwnerFact;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.pod.PodSeen;
import dev.berth.core.report.Forecast;
import dev.berth.core.report.Use;
import dev.berth.kube.json.Fields;
import dev.berth.kube.json.Trees;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Turns a scenario's new and changed workloads into the pods that would come and go. */
final class Arrivals {
  /** Roughly the most memory, and the most text to read, for all new pods together. */
  private static final long MAX_NEW_BYTES = 64 << 20;

  /** What the pods that would end are charged. */
  final List<Charge> freed = new ArrayList<>();

  private final ScenarioFacts facts;
  private final Admission admission;
  private final Forecast notes;
  private final boolean live;
  private long pods;
  private long bytes;

  /** On a live cluster, an object that exists is updated. */
  Arrivals(ScenarioFacts facts, Admission admission, Forecast notes, boolean live) {
    this.facts = facts;
    this.admission = admission;
    this.notes = notes;
    this.live = live;
  }

  void pod(Document document) {
    count(document, 1, 0);
    Admission.Admitted pod = admission.admit(document);
    Optional<PodFact> present =
        facts
            .pod(document.key())
            .filter(found -> live && !found.uid().startsWith(ScenarioFacts.NEW));
    if (present.isEmpty()) {
      take(pod);
    } else if (PodUpdate.asksAs(
        present.get(),
        pod.pod(),
        facts
            .all(NodeFact.class)
            .filter(node -> node.name().equals(present.get().scheduling().countsOn()))
            .findAny()
            .orElse(null))) {
      notes.ignored().add(pod.item("", "it exists already"));
    } else {
      notes
          .refused()
          .add(pod.item("", "it exists, and what a pod asks for cannot change; delete it first"));
    }
  }

  void workload(Document workload) {
    Optional<OwnerFact> before =
        live
            ? facts.owner(workload).filter(owner -> !owner.uid().startsWith(ScenarioFacts.NEW))
            : Optional.empty();
    if (before.filter(owner -> "has finished".equals(owner.ended())).isPresent()) {
      notes.ignored().add(workload.item("", "", "it exists, and has finished"));
      return;
    }
    before.ifPresent(owner -> continuing(workload, owner));
    boolean suspended =
        VmPods.isVm(workload)
            ? VmPods.isStopped(workload)
            : Stream.of(at(workload.json(), "spec"), at(workload.json(), "spec", "runPolicy"))
                .map(
                    spec ->
                        Trees.fields(spec).isEmpty() ? null : Trees.fields(spec).remove("suspend"))
                .toList()
                .contains(true);
    List<Document> objects = new ArrayList<>(List.of(workload));
    List<Admission.Admitted> wanted = expand(workload, objects);
    if (before.isPresent() && workload.kind().equals("Job")) {
      OwnerFact.Part part = before.get().parts().get(0);
      wanted =
          wanted.subList(
              0,
              part.needed() < part.count()
                  ? Math.min(part.needed(), wanted.size())
                  : wanted.size());
    }
    List<PodFact> present = live ? PodUpdate.of(workload, List.of(), facts).ended() : List.of();
    // A VM keeps the GPUs that it started with.
    PodUpdate update =
        present.isEmpty()
            ? new PodUpdate(wanted, List.of(), false)
            : suspended
                ? new PodUpdate(List.of(), present, false)
                : VmPods.isVm(workload)
                    ? new PodUpdate(List.of(), List.of(), false)
                    : PodUpdate.of(workload, wanted, facts);
    if (update.replaces() && workload.kind().equals("Job")) {
      notes
          .refused()
          .add(
              workload.item(
                  "", "", "it exists, and a Job's pod template cannot change; delete it first"));
    } else if (update.added().isEmpty() && update.ended().isEmpty()) {
      notes
          .ignored()
          .add(
              workload.item(
                  "",
                  "",
                  present.isEmpty()
                      ? "it has no pods"
                      : "it exists, and its pods would ask for the same"));
    } else {
      carryOut(workload, suspended && !present.isEmpty() ? List.of() : objects, update);
      assumed(workload, suspended && present.isEmpty(), update)
          .ifPresent(what -> notes.warnings().add(workload.item("", "", what)));
    }
  }

  /** A manifest that leaves the replicas to an autoscaler does not change them. */
  private static void continuing(Document workload, OwnerFact owner) {
    workload.metadata().put("uid", owner.uid());
    if (workload.group().equals("apps")
        && at(workload.json(), "spec") != null
        && at(workload.json(), "spec", "replicas") == null) {
      workload.json().getJsonObject("spec").put("replicas", owner.parts().get(0).count());
    }
  }

  private List<Admission.Admitted> expand(Document workload, List<Document> objects) {
    List<Replicas> replicas;
    if (VmPods.isVm(workload)) {
      Document vmi =
          workload.kind().equals(KubeVirtNames.VMI_KIND)
              ? workload
              : facts.stamp(VmPods.instance(workload), workload.key().namespace());
      objects.add(vmi);
      replicas = List.of(VmPods.launcher(vmi, facts));
    } else {
      Expansion expansion =
          new Expansion(
              workload,
              child -> {
                facts
                    .owner(child)
                    .filter(any -> live)
                    .ifPresent(owner -> child.metadata().put("uid", owner.uid()));
                return facts.stamp(child, workload.key().namespace());
              });
      objects.addAll(expansion.children);
      replicas = expansion.replicas;
    }
    replicas.forEach(each -> count(workload, each.count, each.bytes()));
    return replicas.stream().flatMap(Replicas::pods).map(admission::admit).toList();
  }

  private void carryOut(Document workload, List<Document> objects, PodUpdate update) {
    objects.stream()
        .filter(object -> DocumentFacts.of(object) != null)
        .forEach(object -> facts.put(DocumentFacts.fact(object)));
    Set<String> ended = update.ended().stream().map(PodFact::uid).collect(Collectors.toSet());
    facts
        .all(PodSeen.class)
        .filter(pod -> ended.contains(pod.uid()))
        .toList()
        .forEach(facts::remove);
    if (objects.isEmpty()) {
      facts
          .all(GangFact.class)
          .filter(
              gang ->
                  gang.record().owner() != null
                      && gang.record().owner().uid().equals(workload.uid()))
          .toList()
          .forEach(facts::remove);
      facts
          .all(VmiFact.class)
          .filter(vmi -> VmPods.isVm(workload) && vmi.ref().key().equals(workload.key()))
          .toList()
          .forEach(facts::remove);
    }
    for (PodFact pod : update.ended()) {
      Optional.ofNullable(pod.scheduling().release())
          .ifPresent(release -> freed.addAll(release.charges()));
      notes
          .deleted()
          .add(
              Forecast.Item.of(
                  Use.POD,
                  pod.ref().key(),
                  Fields.text(pod.scheduling().countsOn()),
                  "",
                  workload.kind() + " " + workload.key().name() + " would no longer have it"));
    }
    update.added().forEach(this::take);
  }

  private static Optional<String> assumed(Document workload, boolean suspended, PodUpdate update) {
    if (suspended) {
      return Optional.of(
          VmPods.isVm(workload)
              ? "it is stopped, and is shown as if it were started"
              : "it is suspended, and is shown as if it were resumed");
    }
    return workload.kind().equals("CronJob")
        ? Optional.of("its next Job is shown as if it started now")
        : Optional.of(
                "its pods are replaced, and are shown as they will be once the rollout is done")
            .filter(any -> update.replaces());
  }

  private void take(Admission.Admitted pod) {
    if (!pod.refusal().isEmpty()) {
      notes.refused().add(pod.item("", pod.refusal()));
      return;
    }
    facts.put(pod.seen());
    if (!pod.leftAlone().isEmpty()) {
      notes.ignored().add(pod.item("", pod.leftAlone()));
    }
  }

  private void count(Document source, long morePods, long moreBytes) {
    pods += morePods;
    bytes += moreBytes;
    if (pods > Replicas.MAX_PODS) {
      throw source.error("brings the new pods past the limit of " + Replicas.MAX_PODS);
    }
    if (bytes > MAX_NEW_BYTES) {
      throw source.error(
          "brings the new pods' labels, annotations and rules past the limit of 64 MiB in all");
    }
  }
}
