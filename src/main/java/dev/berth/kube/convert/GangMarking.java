package dev.berth.kube.convert;

import static dev.berth.kube.json.Fields.map;
import static dev.berth.kube.json.Fields.nonEmpty;
import static dev.berth.kube.json.Fields.text;

import dev.berth.api.GangNames;
import dev.berth.api.KueueNames;
import dev.berth.core.model.Owner;
import dev.berth.core.model.pod.GangKind;
import dev.berth.core.model.pod.GangMarks;
import dev.berth.core.model.pod.TopologyRequest;
import dev.berth.kube.json.Fields;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads from a pod whether it is part of a gang that Berth places, and of which. */
public final class GangMarking {
  private GangMarking() {}

  /** Whether a pod asks for a topology or names a gang, and nobody else has a say in that. */
  public static boolean asks(Pod pod) {
    ObjectMeta meta = pod.getMetadata();
    boolean kueues =
        map(meta.getAnnotations()).containsKey(KueueNames.WORKLOAD)
            || Fields.list(pod.getSpec().getSchedulingGates()).stream()
                .anyMatch(gate -> text(gate.getName()).startsWith(KueueNames.GROUP + "/"));
    return !kueues
        && (label(meta, GangNames.GANG) != null
            || isAutomatic(meta)
            || map(meta.getAnnotations()).containsKey(GangNames.MIN_MEMBERS)
            || !request(meta).equals(TopologyRequest.NONE));
  }

  /** Whether a pod is Kueue's, where Kueue is installed. */
  public static boolean isQueued(ObjectMeta meta) {
    return map(meta.getLabels()).containsKey(KueueNames.QUEUE);
  }

  /** Null also for a pod that asks for a topology and has no company: it is placed alone. */
  static @Nullable GangMarks of(Pod pod) {
    return asks(pod) ? of(pod.getMetadata()) : null;
  }

  /** The gang that a pod would be in, if it asked. */
  static @Nullable GangMarks of(ObjectMeta meta) {
    Map<String, String> labels = map(meta.getLabels());
    Map<String, String> annotations = map(meta.getAnnotations());
    String name = label(meta, GangNames.GANG);
    if (name != null) {
      return marks(meta, GangKind.PLAIN, name, "", annotations.get(GangNames.SIZE));
    }
    name = label(meta, GangNames.LWS_NAME);
    if (name != null) {
      String set =
          "0".equals(labels.get(GangNames.LWS_INDEX)) ? GangMarks.LEADER : GangMarks.WORKERS;
      return marks(
          meta, GangKind.LEADER_WORKER_SET, name, set, annotations.get(GangNames.LWS_SIZE));
    }
    name = label(meta, GangNames.JOBSET_NAME);
    if (name != null) {
      return marks(meta, GangKind.JOB_SET, name, text(labels.get(GangNames.JOBSET_SET)), null);
    }
    name = label(meta, GangNames.KUBEFLOW_NAME);
    if (name != null) {
      String set = labels.getOrDefault(GangNames.KUBEFLOW_SET, labels.get(GangNames.KUBEFLOW_ROLE));
      return marks(meta, GangKind.KUBEFLOW, name, text(set).toLowerCase(Locale.ROOT), null);
    }
    name = label(meta, GangNames.RAY_CLUSTER);
    Owner owner = Fields.controller(meta);
    if (name != null && owner != null && owner.kind().equals(GangKind.RAY_CLUSTER.noun())) {
      return marks(meta, GangKind.RAY_CLUSTER, name, text(labels.get(GangNames.RAY_GROUP)), null);
    }
    GangKind kind =
        switch (owner == null ? "" : owner.apiVersion() + " " + owner.kind()) {
          case "batch/v1 Job" -> GangKind.JOB;
          case "apps/v1 StatefulSet" -> GangKind.STATEFUL_SET;
          default -> null;
        };
    return owner == null || kind == null ? null : marks(meta, kind, owner.name(), "", null);
  }

  public static GangMarks marks(
      ObjectMeta meta, GangKind kind, String name, String set, @Nullable String size) {
    String group = kind == GangKind.LEADER_WORKER_SET ? text(label(meta, GangNames.LWS_GROUP)) : "";
    Owner controller = Fields.controller(meta);
    return new GangMarks(
        kind,
        name.intern(),
        group,
        set.intern(),
        size,
        request(meta),
        isQueued(meta),
        controller == null || kind == GangKind.PLAIN || kind == GangKind.LEADER_WORKER_SET
            ? null
            : controller.uid(),
        isAutomatic(meta),
        map(meta.getAnnotations()).get(GangNames.MIN_MEMBERS));
  }

  private static TopologyRequest request(ObjectMeta meta) {
    Map<String, String> annotations = map(meta.getAnnotations());
    List<String> required = values(annotations, GangNames.REQUIRED, GangNames.KUEUE_REQUIRED);
    List<String> preferred = values(annotations, GangNames.PREFERRED, GangNames.KUEUE_PREFERRED);
    boolean unconstrained = "true".equals(annotations.get(GangNames.UNCONSTRAINED));
    String conflict = null;
    if (required.size() + preferred.size() + (unconstrained ? 1 : 0) > 1) {
      conflict =
          "a pod may ask for only one of a required level, a preferred level and no constraint";
    } else if (annotations.containsKey(GangNames.NESTED_SLICES)) {
      conflict = "nested slices (" + GangNames.NESTED_SLICES + ") need Kueue";
    }
    TopologyRequest request =
        new TopologyRequest(
            required.stream().findFirst().orElse(null),
            preferred.stream().findFirst().orElse(null),
            unconstrained,
            annotations.get(GangNames.SLICE_LEVEL),
            annotations.get(GangNames.SLICE_SIZE),
            nonEmpty(annotations.get(GangNames.GROUP)),
            conflict);
    return request.equals(TopologyRequest.NONE) ? TopologyRequest.NONE : request;
  }

  private static List<String> values(Map<String, String> annotations, String key, String synonym) {
    return Stream.of(key, synonym)
        .flatMap(each -> Stream.ofNullable(annotations.get(each)))
        .distinct()
        .toList();
  }

  private static @Nullable String label(ObjectMeta meta, String key) {
    return nonEmpty(map(meta.getLabels()).get(key));
  }

  private static boolean isAutomatic(ObjectMeta meta) {
    return "true".equals(map(meta.getAnnotations()).get(GangNames.AUTOMATIC));
  }
}
