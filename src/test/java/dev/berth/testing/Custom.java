package dev.berth.testing;

import dev.berth.api.Names;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.manifests.DocumentFacts;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.GenericKubernetesResourceList;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.NonNamespaceOperation;
import io.fabric8.kubernetes.client.dsl.Resource;
import io.fabric8.kubernetes.client.dsl.base.ResourceDefinitionContext;
import io.vertx.core.json.JsonObject;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/** Builds Berth's and KubeVirt's objects as a user would write them. */
public final class Custom {
  private final GenericKubernetesResource object = new GenericKubernetesResource();

  private Custom(String apiVersion, String kind, String name) {
    object.setApiVersion(apiVersion);
    object.setKind(kind);
    object.setMetadata(new ObjectMeta());
    object.getMetadata().setName(name);
  }

  /** A passthrough class of {@code nvidia.com/gpu} on all nodes. */
  public static Custom gpuClass(String name) {
    return new Custom("berth.dev/v1alpha1", "GPUClass", name)
        .spec("vendor", "NVIDIA")
        .spec("model", name)
        .spec("mode", "passthrough")
        .resource("nvidia.com/gpu");
  }

  public static Custom claim(String name, String className, int count) {
    return new Custom("berth.dev/v1alpha1", "GPUClaim", name)
        .spec("className", className)
        .spec("count", count);
  }

  public static Custom budget(String name) {
    return new Custom("berth.dev/v1alpha1", "GPUBudget", name).spec("limits", new HashMap<>());
  }

  /** Any object, from its manifest. */
  public static Custom of(String yaml) {
    GenericKubernetesResource given = Yaml.as(Yaml.json(yaml), GenericKubernetesResource.class);
    Custom custom =
        new Custom(given.getApiVersion(), given.getKind(), given.getMetadata().getName());
    custom.object.setAdditionalProperties(given.getAdditionalProperties());
    return custom;
  }

  public static Custom vm(String name, String claims, String runStrategy) {
    return new Custom("kubevirt.io/v1", "VirtualMachine", name)
        .spec("runStrategy", runStrategy)
        .set(claims, "spec", "template", "metadata", "annotations", Names.CLAIMS)
        .set(new HashMap<>(), "spec", "template", "spec", "domain");
  }

  public static Custom vmi(String name, String claims) {
    Custom vmi =
        new Custom("kubevirt.io/v1", "VirtualMachineInstance", name)
            .spec("domain", new HashMap<>());
    vmi.object.getMetadata().getAnnotations().put(Names.CLAIMS, claims);
    return vmi;
  }

  public static Custom kubeVirt(String permittedResource) {
    return new Custom("kubevirt.io/v1", "KubeVirt", "kubevirt")
        .set(
            List.of(Map.of("resourceName", permittedResource)),
            "spec",
            "configuration",
            "permittedHostDevices",
            "pciHostDevices");
  }

  /** The JSON form of the claims annotation, with one template. */
  public static String template(String className, int count) {
    return "[{\"claimTemplate\":{\"className\":\"%s\",\"count\":%d}}]".formatted(className, count);
  }

  public Custom resource(String name) {
    return set(name, "spec", "source", "devicePlugin", "resourceName");
  }

  public Custom selecting(String label, String value) {
    return set(value, "spec", "nodeSelector", label);
  }

  public Custom vgpu() {
    return spec("mode", "vgpu").spec("profile", "4q");
  }

  public Custom limit(String key, Object amount) {
    return set(amount, "spec", "limits", key);
  }

  /** Makes a budget a member, with a guarantee on the nodes of no class. */
  public Custom guaranteed(Object gpus) {
    return guaranteed("nvidia.com/gpu", gpus);
  }

  public Custom guaranteed(String pool, Object gpus) {
    return set(gpus, "spec", "fairShare", "guarantee", pool);
  }

  public Custom weight(int weight) {
    return set(weight, "spec", "fairShare", "weight");
  }

  public Custom in(String namespace) {
    object.getMetadata().setNamespace(namespace);
    return this;
  }

  public Custom spec(String key, Object value) {
    return set(value, "spec", key);
  }

  public Custom set(Object value, String... path) {
    put(object, value, path);
    return this;
  }

  /** Sets a field of any object, making the way to it. */
  public static void put(GenericKubernetesResource object, Object value, String... path) {
    JsonObject node = new JsonObject(object.getAdditionalProperties());
    for (String key : List.of(path).subList(0, path.length - 1)) {
      node.getMap().computeIfAbsent(key, unused -> new HashMap<>());
      node = node.getJsonObject(key);
    }
    node.put(path[path.length - 1], value);
  }

  public GenericKubernetesResource build() {
    return object;
  }

  public static OwnerReference controlledBy(GenericKubernetesResource owner) {
    return new OwnerReference(
        owner.getApiVersion(),
        true,
        true,
        owner.getKind(),
        owner.getMetadata().getName(),
        owner.getMetadata().getUid());
  }

  /** The objects of a kind. The namespace is ignored for a kind that has none. */
  public static NonNamespaceOperation<
          GenericKubernetesResource,
          GenericKubernetesResourceList,
          Resource<GenericKubernetesResource>>
      in(KubernetesClient client, String kind, String namespace) {
    boolean own = kind.startsWith("GPU");
    Optional<ApiType> dra =
        DocumentFacts.all().stream()
            .filter(type -> type.group().equals("resource.k8s.io") && type.kind().equals(kind))
            .findAny();
    if (dra.isPresent()) {
      return in(client, dra.get(), namespace);
    }
    return in(
        client,
        new ApiType(
            own ? "berth.dev" : "kubevirt.io",
            own ? "v1alpha1" : "v1",
            kind,
            kind.toLowerCase(Locale.ROOT) + (kind.endsWith("s") ? "es" : "s"),
            !own || kind.equals("GPUClaim") || kind.equals("GPUGang")),
        namespace);
  }

  public static NonNamespaceOperation<
          GenericKubernetesResource,
          GenericKubernetesResourceList,
          Resource<GenericKubernetesResource>>
      in(KubernetesClient client, ApiType given, String namespace) {
    boolean namespaced = given.namespaced();
    ResourceDefinitionContext type =
        new ResourceDefinitionContext.Builder()
            .withGroup(given.group())
            .withVersion(given.version())
            .withKind(given.kind())
            .withPlural(given.plural())
            .withNamespaced(namespaced)
            .build();
    return namespaced
        ? client.genericKubernetesResources(type).inNamespace(namespace)
        : client.genericKubernetesResources(type);
  }
}
