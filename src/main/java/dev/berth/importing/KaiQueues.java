package dev.berth.importing;

import static dev.berth.kube.json.Trees.at;
import static dev.berth.kube.json.Trees.string;
import static java.util.Objects.requireNonNullElse;

import dev.berth.api.KaiNames;
import dev.berth.core.ledger.Limits;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Quantities;
import dev.berth.core.model.Resources;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.json.Fields;
import dev.berth.kube.manifests.Document;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/** Reads KAI's Queues. Nothing ties one to a namespace but the pods that name it. */
record KaiQueues(Sources sources, ClassImport classes) {
  static final ApiType QUEUE = new ApiType(KaiNames.API_GROUP, "v2", "Queue", "queues", false);

  private static final List<String> QUEUE_LABELS = List.of("kai.scheduler/queue", "runai/queue");

  List<Queue> queues() {
    Map<String, Set<String>> namespaces = new HashMap<>();
    for (Document pod : sources.of(ApiType.of(ObjectKind.POD))) {
      QUEUE_LABELS.forEach(
          label ->
              namespaces
                  .computeIfAbsent(
                      string(pod.json(), "metadata", "labels", label), unused -> new TreeSet<>())
                  .add(requireNonNullElse(Fields.nonEmpty(pod.key().namespace()), "default")));
    }
    return sources.of(QUEUE).stream()
        .map(each -> queue(each, namespaces.getOrDefault(each.key().name(), Set.of())))
        .toList();
  }

  /** KAI reads an amount that is not given as 0, and -1 as no limit. */
  private Queue queue(Document source, Set<String> namespaces) {
    Object resources = at(source.json(), "spec", "resources");
    long limit = Sources.milli(source, at(resources, "gpu", "limit")).orElse(0L);
    long quota = quota(source, new HashSet<>());
    Optional<String> pool = classes.onlyPool(Resources.GPU);
    if (quota > 0 && pool.isEmpty()) {
      sources.note(
          source,
          "its quota of "
              + Quantities.ofGpus(quota)
              + " GPUs is of no one class, and so is no guarantee; divide it among the classes");
    }
    if (Sources.milli(source, at(resources, "gpu", "quota")).orElse(0L) < 0) {
      sources.note(
          source,
          "its unlimited quota has become the sum of the guarantees below it, "
              + Quantities.ofGpus(quota));
    }
    if (Stream.of("cpu", "memory")
        .flatMap(name -> Stream.of("quota", "limit").map(field -> at(resources, name, field)))
        .anyMatch(amount -> Sources.milli(source, amount).orElse(0L) > 0)) {
      sources.note(
          source, "its amounts of cpu and memory: Berth limits only GPUs; use a ResourceQuota");
    }
    sources.noteFields(source, "budgets have no priority; give it a larger weight", "priority");
    sources.noteFields(
        source,
        "fairness.minRunTime is one setting for all",
        "preemptMinRuntime",
        "reclaimMinRuntime");
    String parent = string(source.json(), "spec", "parentQueue");
    return new Queue(
        source,
        "Queue/" + source.key().name(),
        parent.isEmpty() ? "" : "Queue/" + parent,
        limit < 0 ? Map.of() : Map.of(Limits.TOTAL, limit),
        pool.filter(any -> quota > 0).map(name -> Map.of(name, quota)).orElse(Map.of()),
        Queue.weight(sources, source, at(resources, "gpu", "overQuotaWeight")),
        namespaces);
  }

  private long quota(Document queue, Set<String> seen) {
    long own =
        Sources.milli(queue, at(queue.json(), "spec", "resources", "gpu", "quota")).orElse(0L);
    return own >= 0 || !seen.add(queue.key().name())
        ? Math.max(0, own)
        : sources.of(QUEUE).stream()
            .filter(child -> string(child.json(), "spec", "parentQueue").equals(queue.key().name()))
            .mapToLong(child -> quota(child, seen))
            .sum();
  }
}
