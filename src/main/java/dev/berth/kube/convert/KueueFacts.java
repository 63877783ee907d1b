package dev.berth.kube.convert;

import static dev.berth.kube.json.Fields.list;
import static dev.berth.kube.json.Fields.map;
import static dev.berth.kube.json.Fields.nonEmpty;
import static dev.berth.kube.json.Fields.text;
import static dev.berth.kube.json.Trees.at;
import static dev.berth.kube.json.Trees.integer;
import static dev.berth.kube.json.Trees.items;
import static dev.berth.kube.json.Trees.string;
import static java.util.Objects.requireNonNullElse;

import com.google.common.collect.Interner;
import com.google.common.collect.Interners;
import dev.berth.api.KueueNames;
import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Share;
import dev.berth.core.model.gang.Assignment;
import dev.berth.core.model.gang.Indexing;
import dev.berth.core.model.gang.WorkloadFact;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.KueueMarks;
import dev.berth.core.sharing.ShareRequest;
import dev.berth.kube.json.Fields;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Turns Kueue's Workloads, in either version, and its marks on pods into facts. */
public final class KueueFacts {

  /** The pods of one set have the same marks, but for their domain. */
  private static final Interner<KueueMarks> MARKS = Interners.newWeakInterner();

  private KueueFacts() {}

  public static WorkloadFact workload(GenericKubernetesResource object) {
    ObjectMeta meta = object.getMetadata();
    Map<String, Object> body = object.getAdditionalProperties();
    Set<String> usage =
        items(at(body, "status", "conditions")).stream()
            .filter(condition -> string(condition, "status").equals("True"))
            .map(condition -> string(condition, "type"))
            .collect(Collectors.toSet());
    boolean counts =
        usage.contains("Admitted")
            && !usage.contains("Evicted")
            && !usage.contains("Finished")
            && list(meta.getOwnerReferences()).stream()
                .noneMatch(owner -> "Workload".equals(owner.getKind()));
    List<?> entries =
        counts ? items(at(body, "status", "admission", "podSetAssignments")) : List.of();
    return new WorkloadFact(
        Fields.ref(ObjectKind.WORKLOAD, meta),
        Fields.time(meta.getCreationTimestamp()),
        new Key(
            text(meta.getNamespace()),
            requireNonNullElse(
                nonEmpty(map(meta.getAnnotations()).get(KueueNames.SLICE)), meta.getName())),
        entries.stream().map(entry -> podSet(entry, body)).toList(),
        items(at(body, "status", "unhealthyNodes")).stream()
            .map(node -> string(node, "name"))
            .collect(Collectors.toUnmodifiableSet()));
  }

  static @Nullable KueueMarks marks(Pod pod, List<String> gates) {
    ObjectMeta meta = pod.getMetadata();
    Map<String, String> annotations = map(meta.getAnnotations());
    String workload =
        nonEmpty(annotations.getOrDefault(KueueNames.SLICE, annotations.get(KueueNames.WORKLOAD)));
    return workload == null
        ? null
        : MARKS.intern(
            new KueueMarks(
                new Key(text(meta.getNamespace()).intern(), workload.intern()),
                text(map(meta.getLabels()).get(KueueNames.POD_SET)).intern(),
                gates.contains(KueueNames.GATE),
                annotations.get(KueueNames.INDEX_OFFSET),
                Fields.interned(pod.getSpec().getNodeSelector())));
  }

  private static WorkloadFact.PodSet podSet(@Nullable Object entry, Map<String, Object> body) {
    String name = string(entry, "name");
    Object spec = named(at(body, "spec", "podSets"), name);
    int count = integer(at(entry, "count")).orElse(integer(at(spec, "count")).orElse(0));
    int done = integer(at(named(at(body, "status", "reclaimablePods"), name), "count")).orElse(0);
    Object request = at(spec, "topologyRequest");
    String indexLabel = nonEmpty(string(request, "podIndexLabel"));
    Object json = at(entry, "topologyAssignment");
    Assignment assignment = null;
    String problem = null;
    try {
      assignment = json == null ? null : Assignments.read(json);
    } catch (IllegalArgumentException e) {
      problem = e.getMessage();
    }
    return new WorkloadFact.PodSet(
        name,
        count,
        Math.max(0, count - done),
        demand(at(spec, "template")),
        assignment,
        indexLabel == null
            ? null
            : new Indexing(
                indexLabel,
                nonEmpty(string(request, "subGroupIndexLabel")),
                integer(at(request, "subGroupCount")).orElse(0)),
        nonEmpty(string(request, "podSetGroupName")),
        problem);
  }

  /** Only what a template's pods will cost: Kueue has chosen their nodes. */
  private static Demand demand(@Nullable Object template) {
    Pod pod = PodFacts.podOf(template);
    Share share =
        PodSharing.request(pod) instanceof ShareRequest.Valid valid ? valid.share() : null;
    return Demand.taking(PodRequests.of(pod), share, List.of());
  }

  private static @Nullable Object named(@Nullable Object list, String name) {
    return items(list).stream()
        .filter(item -> string(item, "name").equals(name))
        .findFirst()
        .orElse(null);
  }
}
