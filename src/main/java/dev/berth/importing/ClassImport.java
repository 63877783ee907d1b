package dev.berth.importing;

import static dev.berth.kube.json.Trees.at;
import static dev.berth.kube.json.Trees.items;
import static dev.berth.kube.json.Trees.string;

import dev.berth.core.ledger.Limits;
import dev.berth.core.model.Charge;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Quantities;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.json.Fields;
import dev.berth.kube.json.Trees;
import dev.berth.kube.manifests.Document;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * Makes a GPUClass for each flavor of Kueue that has GPUs, and for each model of GPU on the other
 * nodes.
 */
final class ClassImport {
  /**
   * The labels that name a node's GPU model: NVIDIA's, GKE's, Karpenter's, that of EKS node groups,
   * and AMD's.
   */
  private static final List<String> MODEL_LABELS =
      List.of(
          "nvidia.com/gpu.product",
          "cloud.google.com/gke-accelerator",
          "karpenter.k8s.aws/instance-gpu-name",
          "k8s.amazonaws.com/accelerator",
          "amd.com/gpu.product-name");

  private record Known(String name, String resource, Map<?, ?> selector) {
    boolean selects(Document node) {
      return Trees.fields(at(node.json(), "metadata", "labels"))
          .entrySet()
          .containsAll(selector.entrySet());
    }
  }

  final List<JsonObject> made = new ArrayList<>();
  private final Sources sources;
  private final List<Known> known = new ArrayList<>();

  ClassImport(Sources sources) {
    this.sources = sources;
    sources
        .of(ApiType.of(ObjectKind.CLASS))
        .forEach(
            each ->
                known.add(
                    new Known(
                        each.key().name(),
                        string(each.json(), "spec", "source", "devicePlugin", "resourceName"),
                        Trees.fields(at(each.json(), "spec", "nodeSelector")))));
  }

  /**
   * The class that stands for a flavor; nothing for one that selects no nodes, or overlaps a class.
   */
  Optional<String> ofFlavor(Document flavor, String resource) {
    Known wanted =
        new Known(
            Sources.label(flavor, flavor.key().name()),
            resource,
            Trees.fields(at(flavor.json(), "spec", "nodeLabels")));
    return wanted.selector().isEmpty()
        ? Optional.empty()
        : add(
            wanted,
            flavor,
            flavor.key().name(),
            JsonObject.of(
                "tolerations", Fields.nonEmpty(items(at(flavor.json(), "spec", "tolerations")))));
  }

  void addNodes() {
    List<Document> nodes = sources.of(ApiType.of(ObjectKind.NODE));
    for (String resource : sources.gpuResources()) {
      List<Document> unlabelled = new ArrayList<>();
      for (Document node : nodes) {
        if (offers(node, resource)
            && known.stream()
                .noneMatch(each -> each.resource().equals(resource) && each.selects(node))) {
          MODEL_LABELS.stream()
              .filter(label -> !label(node, label).isEmpty())
              .findFirst()
              .ifPresentOrElse(label -> ofNode(node, resource, label), () -> unlabelled.add(node));
        }
      }
      unlabelled.stream()
          .findFirst()
          .ifPresent(
              first ->
                  sources.note(
                      first,
                      "it%s no label that names the model of its GPUs, and so no class"
                          .formatted(
                              unlabelled.size() == 1
                                  ? " has"
                                  : " and " + (unlabelled.size() - 1) + " more have")));
    }
    nodes.stream()
        .flatMap(
            node ->
                Trees.fields(at(node.json(), "status", "allocatable")).keySet().stream()
                    .map(String::valueOf)
                    .filter(
                        name ->
                            name.matches("nvidia\\.com/.+|[^/]+/gpu.*")
                                && !sources.gpuResources().contains(name)
                                && offers(node, name)
                                && known.stream().noneMatch(each -> each.resource().equals(name))))
        .distinct()
        .forEach(
            name ->
                sources.notes.add(
                    "resource "
                        + name
                        + ": it is not among gpuResources; write its class by hand, with the unitSize of one unit"));
  }

  /** The pool that a guarantee of no particular model is in; nothing if there are several. */
  Optional<String> onlyPool(String resource) {
    List<Known> classes = known.stream().filter(each -> each.resource().equals(resource)).toList();
    return classes.size() > 1
        ? Optional.empty()
        : Optional.of(classes.isEmpty() ? resource : Limits.CLASS_PREFIX + classes.get(0).name());
  }

  private void ofNode(Document node, String resource, String modelLabel) {
    String model = label(node, modelLabel);
    String memory = label(node, "nvidia.com/gpu.memory");
    String replicas = label(node, "nvidia.com/gpu.replicas");
    long units = replicas.matches("[1-9]\\d{0,2}") ? Long.parseLong(replicas) : 1;
    List<String> taints =
        items(at(node.json(), "spec", "taints")).stream()
            .map(taint -> string(taint, "key"))
            .filter(key -> !key.startsWith("node.kubernetes.io/"))
            .toList();
    Map<String, String> selector = new TreeMap<>(Map.of(modelLabel, model));
    selector.putAll(units > 1 ? Map.of("nvidia.com/gpu.replicas", replicas) : Map.of());
    JsonObject more =
        JsonObject.of(
            "memory",
            memory.matches("[1-9]\\d*") ? memory + "Mi" : null,
            "unitSize",
            units > 1 ? Quantities.ofMilli(Charge.WHOLE / units) : null,
            "tolerations",
            taints.contains(resource)
                ? List.of(Map.of("key", resource, "operator", "Exists"))
                : null);
    add(
            new Known(
                Sources.label(node, model.replaceFirst("(?i)^(nvidia[-_ ])?(tesla[-_ ])?", "")),
                resource,
                selector),
            node,
            model,
            more)
        .ifPresent(
            name -> {
              taints.stream()
                  .filter(key -> !key.equals(resource))
                  .forEach(
                      key ->
                          sources.note(
                              node,
                              "class "
                                  + name
                                  + " does not tolerate its taint "
                                  + key
                                  + ", so no claim goes there"));
              if (model.contains("-MIG-")) {
                sources.note(
                    node, "its GPUs are MIG devices; give class " + name + " the unitSize of one");
              }
            });
  }

  /** Two classes that select one node would both be unable to use it. */
  private Optional<String> add(Known wanted, Document source, String model, JsonObject more) {
    for (Known other :
        known.stream().filter(each -> each.resource().equals(wanted.resource())).toList()) {
      if (other.selector().equals(wanted.selector())) {
        return Optional.of(other.name());
      }
      if (sources.of(ApiType.of(ObjectKind.NODE)).stream()
          .anyMatch(
              node ->
                  offers(node, wanted.resource()) && other.selects(node) && wanted.selects(node))) {
        sources.note(
            source, "it gets no class, since that would select nodes of class " + other.name());
        return Optional.empty();
      }
    }
    String stem = wanted.name().isEmpty() ? "gpu" : wanted.name();
    String name =
        Stream.iterate(1, number -> number + 1)
            .map(number -> number == 1 ? stem : stem + "-" + number)
            .filter(free -> known.stream().noneMatch(each -> each.name().equals(free)))
            .findFirst()
            .orElseThrow();
    known.add(new Known(name, wanted.resource(), wanted.selector()));
    JsonObject spec =
        JsonObject.of(
            "vendor",
            wanted.resource().replaceFirst("[./].*", "").toUpperCase(Locale.ROOT),
            "model",
            model.substring(0, Math.min(model.length(), 63)),
            "mode",
            "passthrough",
            "source",
            Map.of("devicePlugin", Map.of("resourceName", wanted.resource())),
            "nodeSelector",
            wanted.selector());
    made.add(Importer.object(ObjectKind.CLASS, name, spec.mergeIn(more)));
    return Optional.of(name);
  }

  private static boolean offers(Document node, String resource) {
    return Sources.milli(node, at(node.json(), "status", "allocatable", resource)).orElse(0L) > 0;
  }

  private static String label(Document node, String key) {
    return Objects.toString(at(node.json(), "metadata", "labels", key), "");
  }
}
