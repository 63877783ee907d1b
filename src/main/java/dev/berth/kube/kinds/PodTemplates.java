package dev.berth.kube.kinds;

import static dev.berth.kube.json.Trees.at;
import static dev.berth.kube.json.Trees.items;
import static dev.berth.kube.json.Trees.string;
import static java.util.Objects.requireNonNullElse;

import dev.berth.api.GangNames;
import dev.berth.api.KueueNames;
import dev.berth.api.Names;
import dev.berth.core.model.Key;
import dev.berth.core.model.Resources;
import dev.berth.core.model.pod.GangKind;
import dev.berth.core.model.pod.NodeRules;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.storage.VolumeClaimFact;
import dev.berth.core.model.template.LimitRangeFact;
import dev.berth.core.model.template.PodTemplate;
import dev.berth.core.model.template.RuntimeClassFact;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.convert.GangMarking;
import dev.berth.kube.convert.PodConstraints;
import dev.berth.kube.convert.PodFacts;
import dev.berth.kube.convert.PodRequests;
import dev.berth.kube.json.Fields;
import dev.berth.kube.json.Trees;
import io.fabric8.kubernetes.api.model.LimitRange;
import io.fabric8.kubernetes.api.model.LimitRangeItem;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaim;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSchedulingGate;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.ResourceRequirements;
import io.fabric8.kubernetes.api.model.Volume;
import io.fabric8.kubernetes.api.model.node.v1.RuntimeClass;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads the pod templates of one workload, and the objects from which admission completes them. */
public final class PodTemplates {
  static final ApiType LIMIT_RANGE = new ApiType("", "v1", "LimitRange", "limitranges", true);
  static final ApiType RUNTIME_CLASS =
      new ApiType("node.k8s.io", "v1", "RuntimeClass", "runtimeclasses", false);

  private static final KubernetesSerialization SERIALIZATION = new KubernetesSerialization();

  /** Each is planned for each pod. */
  private static final int MAX_CLAIMS = 16;

  private final ObjectMeta owner;
  private final GangKind kind;
  private final boolean wanted;
  private final Set<String> keys = new HashSet<>();

  /** {@code wanted} is false for a workload whose pods cannot become a gang now. */
  PodTemplates(ObjectMeta owner, GangKind kind, boolean wanted) {
    this.owner = owner;
    this.kind = kind;
    this.wanted = wanted;
  }

  /** The keys of the annotations and labels of the templates read so far. */
  Set<String> keys() {
    return keys;
  }

  @Nullable PodTemplate read(@Nullable Object template) {
    return read(template, null);
  }

  /** Null unless its pods could be in this workload's gang. */
  @Nullable PodTemplate read(@Nullable Object template, @Nullable Object claimTemplates) {
    List<String> annotations = keys(at(template, "metadata", "annotations"));
    keys.addAll(annotations);
    keys.addAll(keys(at(template, "metadata", "labels")));
    boolean device =
        annotations.stream().anyMatch(key -> key.startsWith("gpu-"))
            || !items(at(template, "spec", "resourceClaims")).isEmpty()
            || Stream.of("containers", "initContainers")
                .flatMap(list -> items(at(template, "spec", list)).stream())
                .flatMap(container -> keys(at(container, "resources", "limits")).stream())
                .anyMatch(name -> name.contains("/"));
    // Most workloads make no gang, and their templates are not worth converting.
    if (!wanted
        || !(device
            || annotations.stream()
                .anyMatch(
                    key -> key.startsWith(Names.GROUP) || key.startsWith(KueueNames.GROUP)))) {
      return null;
    }
    Pod pod = PodFacts.podOf(template);
    pod.getMetadata().setNamespace(owner.getNamespace());
    if (Fields.nonEmpty(pod.getSpec().getNodeName()) != null
        || Fields.map(pod.getMetadata().getLabels()).containsKey(GangNames.GANG)) {
      return null;
    }
    List<VolumeClaimFact> claims = takeOwnClaims(pod, claimTemplates);
    pod.getSpec().getSchedulingGates().add(new PodSchedulingGate(Names.GATE));
    PodFact fact =
        PodFacts.of(pod, GangMarking.marks(pod.getMetadata(), kind, owner.getName(), "", null));
    return fact.gang() == null ? null : of(pod, fact, claims);
  }

  /** For a pod that admission has yet to see. */
  public static PodTemplate of(Pod pod, PodFact fact, List<VolumeClaimFact> claims) {
    PodSpec spec = pod.getSpec();
    List<Set<String>> declared =
        Stream.concat(
                Fields.list(spec.getInitContainers()).stream().filter(PodRequests::isSidecar),
                Fields.list(spec.getContainers()).stream())
            .map(
                container ->
                    requireNonNullElse(container.getResources(), new ResourceRequirements()))
            .map(
                given ->
                    Stream.of(given.getRequests(), given.getLimits())
                        .flatMap(amounts -> Fields.map(amounts).keySet().stream())
                        .collect(Collectors.toUnmodifiableSet()))
            .toList();
    return new PodTemplate(
        fact,
        GangMarking.asks(pod),
        declared,
        Fields.map(spec.getOverhead()).isEmpty() ? Fields.text(spec.getRuntimeClassName()) : "",
        claims);
  }

  static LimitRangeFact limitRange(LimitRange range) {
    Map<String, Quantity> defaults = new HashMap<>();
    for (LimitRangeItem item :
        range.getSpec() == null
            ? List.<LimitRangeItem>of()
            : Fields.list(range.getSpec().getLimits())) {
      if ("Container".equals(item.getType())) {
        Stream.of(item.getMin(), item.getMax(), item.getDefault(), item.getDefaultRequest())
            .forEach(amounts -> defaults.putAll(Fields.map(amounts)));
      }
    }
    ObjectMeta meta = range.getMetadata();
    return new LimitRangeFact(
        Fields.text(meta.getUid()),
        new Key(Fields.text(meta.getNamespace()), meta.getName()),
        Fields.resources(defaults));
  }

  static RuntimeClassFact runtimeClass(RuntimeClass runtime) {
    PodSpec added = new PodSpec();
    if (runtime.getScheduling() != null) {
      added.setNodeSelector(runtime.getScheduling().getNodeSelector());
      added.setTolerations(runtime.getScheduling().getTolerations());
    }
    NodeRules rules = PodConstraints.nodeRules(added, null);
    return new RuntimeClassFact(
        Fields.text(runtime.getMetadata().getUid()),
        runtime.getMetadata().getName(),
        runtime.getOverhead() == null
            ? Resources.NONE
            : Fields.resources(runtime.getOverhead().getPodFixed()),
        rules.selector(),
        rules.tolerations());
  }

  /**
   * Takes the volumes that each pod has for itself out of the template. Only a StatefulSet's have
   * names that are known ahead.
   */
  private List<VolumeClaimFact> takeOwnClaims(Pod pod, @Nullable Object claimTemplates) {
    Map<String, PersistentVolumeClaim> byVolume = new LinkedHashMap<>();
    for (Volume volume : Fields.list(pod.getSpec().getVolumes())) {
      if (volume.getEphemeral() != null && volume.getEphemeral().getVolumeClaimTemplate() != null) {
        PersistentVolumeClaim claim = new PersistentVolumeClaim();
        claim.setSpec(volume.getEphemeral().getVolumeClaimTemplate().getSpec());
        byVolume.put(volume.getName(), named(claim, "planned/" + volume.getName()));
      }
    }
    for (Object given : items(claimTemplates)) {
      String name = string(given, "metadata", "name");
      byVolume.put(
          name,
          named(
              SERIALIZATION.convertValue(given, PersistentVolumeClaim.class),
              kind == GangKind.STATEFUL_SET ? name + "-" + owner.getName() : "planned/" + name));
    }
    pod.getSpec()
        .setVolumes(
            Fields.list(pod.getSpec().getVolumes()).stream()
                .filter(volume -> !byVolume.containsKey(volume.getName()))
                .toList());
    return byVolume.values().stream().limit(MAX_CLAIMS).map(StorageFacts::volumeClaim).toList();
  }

  private PersistentVolumeClaim named(PersistentVolumeClaim claim, String stem) {
    claim.setMetadata(requireNonNullElse(claim.getMetadata(), new ObjectMeta()));
    claim.getMetadata().setNamespace(owner.getNamespace());
    claim.getMetadata().setName(stem + "-");
    return claim;
  }

  private static List<String> keys(@Nullable Object map) {
    return Trees.fields(map).keySet().stream().map(String::valueOf).toList();
  }
}
