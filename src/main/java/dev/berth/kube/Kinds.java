package dev.berth.kube;

import static java.util.Objects.requireNonNull;

import dev.berth.core.facts.Fact;
import dev.berth.core.facts.ObjectKind;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.Namespace;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.PersistentVolume;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaim;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.ResourceQuota;
import io.fabric8.kubernetes.api.model.storage.StorageClass;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import io.vertx.core.json.JsonObject;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;

/** Every kind that a snapshot of a cluster is made of, and the fact of each. */
public final class Kinds {
  public static final ApiType NODE = ApiType.of(ObjectKind.NODE);
  public static final ApiType PRIORITY_CLASS =
      new ApiType("scheduling.k8s.io", "v1", "PriorityClass", "priorityclasses", false);

  private static final KubernetesSerialization SERIALIZATION = new KubernetesSerialization();
  private static final Map<ApiType, Function<JsonObject, Fact>> READERS = new LinkedHashMap<>();

  static {
    add(NODE, Node.class, ClusterFacts::node);
    add(ApiType.of(ObjectKind.POD), Pod.class, PodFacts::seen);
    add(ApiType.NAMESPACE, Namespace.class, ClusterFacts::namespace);
    add(ApiType.VOLUME, PersistentVolume.class, ClusterFacts::volume);
    add(ApiType.VOLUME_CLAIM, PersistentVolumeClaim.class, ClusterFacts::volumeClaim);
    add(ApiType.STORAGE_CLASS, StorageClass.class, ClusterFacts::storageClass);
    add(ResourceQuotaFacts.TYPE, ResourceQuota.class, ResourceQuotaFacts::read);
    add(ApiType.of(ObjectKind.CLASS), BerthFacts::gpuClass);
    add(ApiType.of(ObjectKind.BUDGET), BerthFacts::budget);
    add(ApiType.of(ObjectKind.CLAIM), BerthFacts::claim);
    add(ApiType.of(ObjectKind.GANG), GangJson::read);
    add(ApiType.of(ObjectKind.VMI), KubeVirtFacts::vmi);
    add(ApiType.of(ObjectKind.VM), KubeVirtFacts::vm);
    add(ApiType.of(ObjectKind.WORKLOAD), KueueFacts::workload);
    add(ApiType.of(ObjectKind.POD_GROUP), KaiFacts::podGroup);
    add(ApiType.of(ObjectKind.BIND_REQUEST), KaiFacts::bindRequest);
    add(HistogramJson.TYPE, HistogramJson::read);
    add(ClusterPolicies.TYPE, ClusterPolicies::read);
    Stream.concat(Stream.of(OwnerFacts.JOB, OwnerFacts.STATEFUL_SET), OwnerFacts.CUSTOM.stream())
        .forEach(type -> add(type, object -> OwnerFacts.of(object, type)));
  }

  private Kinds() {}

  public static Set<ApiType> all() {
    return Collections.unmodifiableSet(READERS.keySet());
  }

  /** Null for a kind that Berth does not read, and for any ConfigMap but its own. */
  public static @Nullable ApiType of(Document document) {
    return READERS.keySet().stream()
        .filter(
            type -> type.kind().equals(document.kind()) && type.group().equals(document.group()))
        .filter(
            type -> !type.equals(HistogramJson.TYPE) || document.key().equals(HistogramJson.KEY))
        .findFirst()
        .orElse(null);
  }

  /** The fact of an object of one of these kinds. */
  public static Fact fact(Document document) {
    return reading(
        document, () -> requireNonNull(READERS.get(of(document))).apply(document.json()));
  }

  static <T> T as(JsonObject json, Class<T> type) {
    return SERIALIZATION.unmarshal(json.encode(), type);
  }

  /** Blames a document for whatever goes wrong in reading it. */
  static <T> T reading(Document document, Supplier<T> read) {
    try {
      return read.get();
    } catch (InputException named) {
      throw named;
    } catch (RuntimeException e) {
      throw document.error(describe(e));
    }
  }

  private static String describe(Throwable failure) {
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      if (cause instanceof JacksonException json && !json.getPath().isEmpty()) {
        return json.getPath().stream()
                .map(
                    step ->
                        step.getPropertyName() == null
                            ? "[" + step.getIndex() + "]"
                            : "." + step.getPropertyName())
                .collect(Collectors.joining())
                .replaceFirst("^\\.", "")
            + " is missing, or has a value of the wrong type";
      }
    }
    return failure instanceof NullPointerException || failure instanceof ClassCastException
        ? "a field that it needs is missing, or has a value of the wrong type"
        : String.valueOf(failure.getMessage());
  }

  private static void add(ApiType type, Function<GenericKubernetesResource, Fact> read) {
    add(type, GenericKubernetesResource.class, read);
  }

  private static <T> void add(ApiType type, Class<T> model, Function<T, Fact> read) {
    READERS.put(type, json -> read.apply(as(json, model)));
  }
}
