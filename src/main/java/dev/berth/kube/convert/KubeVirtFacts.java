package dev.berth.kube.convert;

import static dev.berth.kube.json.Fields.list;
import static dev.berth.kube.json.Fields.map;
import static dev.berth.kube.json.Fields.nonEmpty;
import static dev.berth.kube.json.Fields.text;
import static dev.berth.kube.json.Trees.at;
import static dev.berth.kube.json.Trees.string;
import static java.util.Objects.requireNonNullElse;

import dev.berth.api.KubeVirtNames;
import dev.berth.api.Names;
import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Ref;
import dev.berth.core.model.claim.Rejection;
import dev.berth.core.model.claim.VmFact;
import dev.berth.core.model.claim.VmiFact;
import dev.berth.core.model.cluster.KubeVirtFact;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.json.Fields;
import dev.berth.kube.json.Trees;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.vertx.core.json.DecodeException;
import io.vertx.core.json.JsonArray;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Turns KubeVirt's objects into facts. */
public final class KubeVirtFacts {
  /** A tenant can create a VM with any annotation. */
  private static final int MAX_REJECTIONS = 256;

  private KubeVirtFacts() {}

  public static VmiFact vmi(GenericKubernetesResource object) {
    ObjectMeta meta = object.getMetadata();
    Map<String, Object> body = object.getAdditionalProperties();
    String phase = string(body, "status", "phase");
    String node = nonEmpty(string(body, "status", "nodeName"));
    return new VmiFact(
        Fields.ref(ObjectKind.VMI, meta),
        Fields.time(meta.getCreationTimestamp()),
        ClaimAnnotations.read(map(meta.getAnnotations()).get(Names.CLAIMS), true),
        owner(meta, ObjectKind.VM, owner -> Boolean.TRUE.equals(owner.getController())),
        phase.equals("Succeeded") || phase.equals("Failed"),
        meta.getDeletionTimestamp() != null,
        node == null && Set.of("", "Pending", "Scheduling").contains(phase),
        node,
        Trees.fields(at(body, "status", "activePods")).keySet().stream()
            .map(String::valueOf)
            .collect(Collectors.toUnmodifiableSet()),
        Trees.items(at(body, "spec", "volumes")).stream()
            .flatMap(
                volume ->
                    Stream.of(
                        string(volume, "persistentVolumeClaim", "claimName"),
                        string(volume, "dataVolume", "name")))
            .filter(name -> !name.isEmpty())
            .toList());
  }

  public static VmFact vm(GenericKubernetesResource object) {
    Object spec = object.getAdditionalProperties().get("spec");
    String fallback = Boolean.TRUE.equals(at(spec, "running")) ? "Always" : "Halted";
    return new VmFact(
        Fields.ref(ObjectKind.VM, object.getMetadata()),
        ClaimAnnotations.read(
            nonEmpty(string(spec, "template", "metadata", "annotations", Names.CLAIMS)), true),
        requireNonNullElse(nonEmpty(string(spec, "runStrategy")), fallback),
        rejections(map(object.getMetadata().getAnnotations()).get(Names.REJECTED_NODES)));
  }

  public static KubeVirtFact kubeVirt(GenericKubernetesResource object) {
    Object devices =
        at(object.getAdditionalProperties(), "spec", "configuration", "permittedHostDevices");
    Set<String> permitted =
        Stream.of("pciHostDevices", "mediatedDevices")
            .flatMap(list -> Trees.items(at(devices, list)).stream())
            .map(device -> string(device, "resourceName"))
            .collect(Collectors.toUnmodifiableSet());
    return new KubeVirtFact(
        text(object.getMetadata().getUid()), devices == null ? null : permitted);
  }

  /**
   * Whether a pod runs a VMI, or binds its volumes. The target of a migration does not use claims.
   */
  public static boolean isLauncher(ObjectMeta pod) {
    return isComponent(pod) && !map(pod.getLabels()).containsKey(KubeVirtNames.MIGRATION);
  }

  /** Whether a pod has its VMI's annotations, and so names no claims of its own. */
  static boolean isComponent(ObjectMeta pod) {
    return KubeVirtNames.LAUNCHER.equals(map(pod.getLabels()).get(KubeVirtNames.COMPONENT));
  }

  /** The VMI that owns a pod or a claim. */
  public static @Nullable Ref owningVmi(ObjectMeta meta) {
    return owner(meta, ObjectKind.VMI, any -> true);
  }

  private static @Nullable Ref owner(
      ObjectMeta meta, ObjectKind kind, Predicate<OwnerReference> counts) {
    ApiType type = ApiType.of(kind);
    return list(meta.getOwnerReferences()).stream()
        .filter(
            owner ->
                type.kind().equals(owner.getKind())
                    && text(owner.getApiVersion()).startsWith(type.group() + "/"))
        .filter(counts)
        .map(
            owner ->
                new Ref(
                    kind,
                    text(owner.getUid()),
                    new Key(text(meta.getNamespace()), text(owner.getName()))))
        .findFirst()
        .orElse(null);
  }

  private static List<Rejection> rejections(@Nullable String annotation) {
    try {
      return Trees.items(annotation == null ? null : new JsonArray(annotation)).stream()
          .limit(MAX_REJECTIONS)
          .map(
              each ->
                  new Rejection(
                      string(each, "nodeName"),
                      string(each, "reason"),
                      Fields.time(string(each, "until"))))
          .toList();
    } catch (DecodeException | ClassCastException unreadable) {
      return List.of();
    }
  }
}
