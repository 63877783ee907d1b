package dev.berth.kube.kinds;

import static dev.berth.kube.json.Trees.at;
import static dev.berth.kube.json.Trees.items;
import static dev.berth.kube.json.Trees.string;
import static java.util.Objects.requireNonNullElse;

import dev.berth.core.model.Owner;
import dev.berth.core.model.gang.OwnerFact;
import dev.berth.core.model.pod.GangKind;
import dev.berth.core.pods.Owners;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.convert.MisplacedRequests;
import dev.berth.kube.json.Fields;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Turns the workloads that make pods into facts. */
public final class OwnerFacts {
  public static final List<ApiType> BUILT_IN =
      List.of(
          type("batch", "v1", "Job"),
          type("apps", "v1", "StatefulSet"),
          type("apps", "v1", Owners.DEPLOYMENT),
          type("batch", "v1", "CronJob"));

  /** The kinds that have CRDs. */
  public static final List<ApiType> CUSTOM =
      Stream.concat(
              Stream.of(
                  type("jobset.x-k8s.io", "v1alpha2", "JobSet"),
                  type("leaderworkerset.x-k8s.io", "v1", "LeaderWorkerSet"),
                  type("ray.io", "v1", "RayCluster"),
                  type("kubeflow.org", "v2beta1", "MPIJob")),
              Stream.of("PyTorchJob", "TFJob", "XGBoostJob", "PaddleJob", "JAXJob")
                  .map(kind -> type("kubeflow.org", "v1", kind)))
          .toList();

  private static final Set<String> ENDINGS = Set.of("Complete", "Completed", "Succeeded", "Failed");

  private OwnerFacts() {}

  /** The items of a list of built-in objects do not say their kind, so it is passed in. */
  public static OwnerFact of(GenericKubernetesResource object, ApiType type) {
    ObjectMeta meta = object.getMetadata();
    GangKind kind =
        switch (type.kind()) {
          case "Job" -> GangKind.JOB;
          case "StatefulSet" -> GangKind.STATEFUL_SET;
          case "JobSet" -> GangKind.JOB_SET;
          case "LeaderWorkerSet" -> GangKind.LEADER_WORKER_SET;
          case "RayCluster" -> GangKind.RAY_CLUSTER;
          case Owners.DEPLOYMENT, "CronJob" -> GangKind.PLAIN;
          default -> GangKind.KUBEFLOW;
        };
    String ended = ended(object);
    PodTemplates templates = new PodTemplates(meta, kind, ended == null && kind != GangKind.PLAIN);
    List<OwnerFact.Part> parts = new OwnerParts(object, templates).of(kind);
    return new OwnerFact(
        kind,
        new Owner(
            requireNonNullElse(Fields.nonEmpty(object.getApiVersion()), type.apiVersion()),
            type.kind(),
            meta.getName(),
            Fields.text(meta.getUid())),
        Fields.text(meta.getNamespace()).intern(),
        Fields.controller(meta),
        ended == null && parts.stream().allMatch(part -> part.count() == 0)
            ? "is scaled to zero"
            : ended,
        parts,
        MisplacedRequests.ofOwner(type.kind(), meta, templates.keys()));
  }

  private static @Nullable String ended(GenericKubernetesResource object) {
    Object body = object.getAdditionalProperties();
    if (object.getMetadata().getDeletionTimestamp() != null) {
      return "is being deleted";
    }
    if (items(at(body, "status", "conditions")).stream()
        .anyMatch(c -> ENDINGS.contains(string(c, "type")) && string(c, "status").equals("True"))) {
      return "has finished";
    }
    return Boolean.TRUE.equals(at(body, "spec", "suspend"))
            || Boolean.TRUE.equals(at(body, "spec", "runPolicy", "suspend"))
        ? "is suspended"
        : null;
  }

  private static ApiType type(String group, String version, String kind) {
    return new ApiType(group, version, kind, kind.toLowerCase(Locale.ROOT) + "s", true);
  }
}
