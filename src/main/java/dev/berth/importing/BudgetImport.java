package dev.berth.importing;

import static dev.berth.kube.json.Trees.at;
import static dev.berth.kube.json.Trees.items;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.core.ledger.Limits;
import dev.berth.core.model.Charge;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Quantities;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.convert.ResourceQuotaFacts;
import dev.berth.kube.json.Fields;
import dev.berth.kube.json.Trees;
import dev.berth.kube.manifests.Document;
import io.vertx.core.json.JsonObject;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Turns queues and ResourceQuotas into budgets. A budget limits the namespace of its name, so a
 * queue that one namespace uses takes that name.
 */
final class BudgetImport {
  private record Budget(String parent, Map<String, Long> limits, @Nullable Queue queue) {}

  private final Sources sources;
  private final Map<String, Budget> budgets = new LinkedHashMap<>();

  BudgetImport(Sources sources, List<Queue> queues) {
    this.sources = sources;
    Map<String, Queue> byNamespace = new TreeMap<>();
    for (Queue queue : queues) {
      for (String namespace : queue.namespaces()) {
        Queue first = byNamespace.putIfAbsent(namespace, queue);
        if (first != null) {
          sources.note(
              queue.source(),
              "namespace %s also uses %s, and can be under only that one"
                  .formatted(namespace, first.id()));
        }
      }
    }
    Map<String, String> names = names(queues, byNamespace);
    for (Queue queue : queues) {
      if (!queue.parent().isEmpty() && !names.containsKey(queue.parent())) {
        sources.note(queue.source(), "its parent, " + queue.parent() + ", is not in the input");
      }
      budgets.put(
          requireNonNull(names.get(queue.id())),
          new Budget(names.getOrDefault(queue.parent(), ""), new TreeMap<>(queue.limits()), queue));
    }
    byNamespace.forEach(
        (namespace, queue) ->
            budgets.putIfAbsent(
                namespace,
                new Budget(requireNonNull(names.get(queue.id())), new TreeMap<>(), null)));
    sources.of(ResourceQuotaFacts.TYPE).forEach(this::addQuota);
    sources.of(ApiType.of(ObjectKind.BUDGET)).stream()
        .filter(present -> budgets.remove(present.key().name()) != null)
        .forEach(present -> sources.note(present, "it exists, and is left as it is"));
  }

  List<JsonObject> objects() {
    return budgets.entrySet().stream()
        .map(
            each -> {
              Budget budget = each.getValue();
              Queue queue = budget.queue();
              JsonObject fairShare =
                  queue == null || queue.guarantee() == null
                      ? null
                      : JsonObject.of("weight", queue.weight())
                          .mergeIn(
                              queue.guarantee().isEmpty()
                                  ? JsonObject.of()
                                  : JsonObject.of("guarantee", written(queue.guarantee())));
              return Importer.object(
                  ObjectKind.BUDGET,
                  each.getKey(),
                  JsonObject.of(
                      "parent",
                      Fields.nonEmpty(budget.parent()),
                      "limits",
                      budget.limits().isEmpty() ? null : written(budget.limits()),
                      "fairShare",
                      fairShare));
            })
        .toList();
  }

  /** By id. One that stands above several namespaces must not have the name of any. */
  private Map<String, String> names(List<Queue> queues, Map<String, Queue> byNamespace) {
    Set<String> taken = new HashSet<>(byNamespace.keySet());
    Set<String> namespaces =
        Stream.concat(
                Stream.of("default"),
                sources.of(ApiType.NAMESPACE).stream().map(each -> each.key().name()))
            .collect(Collectors.toSet());
    Map<String, String> names = new HashMap<>();
    for (Queue queue : queues) {
      List<String> own =
          queue.namespaces().stream()
              .filter(namespace -> queue.equals(byNamespace.get(namespace)))
              .toList();
      boolean leaf = queues.stream().noneMatch(other -> other.parent().equals(queue.id()));
      String name =
          leaf && own.size() == 1
              ? own.get(0)
              : Stream.iterate(
                      Sources.label(queue.source(), queue.source().key().name()),
                      stem -> stem + "-queue")
                  .filter(
                      free ->
                          !taken.contains(free)
                              && ((leaf && queue.namespaces().isEmpty())
                                  || !namespaces.contains(free)))
                  .findFirst()
                  .orElseThrow();
      taken.add(name);
      names.put(queue.id(), name);
      if (leaf && own.isEmpty()) {
        sources.note(
            queue.source(),
            "no namespace is known to use it alone; its budget limits the namespace "
                + name
                + ", and any whose budget names it as parent");
      }
      if (own.size() > 1 && queue.guarantee() != null && !queue.guarantee().isEmpty()) {
        sources.note(
            queue.source(),
            "several namespaces use it; divide its guarantee among their budgets, or none of them can take GPUs back");
      }
    }
    return names;
  }

  private void addQuota(Document quota) {
    Trees.fields(at(quota.json(), "spec", "hard"))
        .forEach(
            (key, amount) -> {
              String resource = Limits.counterOf(String.valueOf(key));
              if (!sources.gpuResources().contains(resource)) {
                if (resource.contains("gpu") || resource.startsWith("nvidia.com/")) {
                  sources.note(quota, key + ": it is not among gpuResources");
                }
              } else if (!items(at(quota.json(), "spec", "scopes")).isEmpty()
                  || at(quota.json(), "spec", "scopeSelector") != null) {
                sources.note(quota, key + ": it has a scope, and a budget applies to all pods");
              } else {
                budgets
                    .computeIfAbsent(
                        requireNonNullElse(Fields.nonEmpty(quota.key().namespace()), "default"),
                        unused -> new Budget("", new TreeMap<>(), null))
                    .limits()
                    .merge(
                        sources.gpuResources().size() == 1 ? Limits.TOTAL : resource,
                        Sources.milli(quota, amount).orElse(0L),
                        Math::min);
                sources.note(
                    quota,
                    "remove "
                        + key
                        + " from it once the budget is applied, so that pods wait instead of being refused");
              }
            });
  }

  private static Map<String, Object> written(Map<String, Long> amounts) {
    Map<String, Object> written = new TreeMap<>();
    amounts.forEach(
        (key, milli) ->
            written.put(
                key,
                milli % Charge.WHOLE == 0 && milli < Integer.MAX_VALUE
                    ? Integer.valueOf((int) (milli / Charge.WHOLE))
                    : Quantities.ofMilli(milli)));
    return written;
  }
}
