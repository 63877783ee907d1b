package dev.berth.setup;

import dev.berth.config.Settings;
import dev.berth.core.ledger.BudgetSuspicion;
import dev.berth.core.ledger.Limits;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.cluster.BudgetFact;
import dev.berth.core.model.cluster.BudgetSpec;
import dev.berth.core.model.pod.PodSeen;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.json.Fields;
import dev.berth.kube.json.Trees;
import dev.berth.kube.manifests.AsIf;
import dev.berth.kube.manifests.Document;
import dev.berth.kube.manifests.DocumentFacts;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Whether a tenant could take more than its budget is meant to allow. */
record BudgetChecks(Api api, Settings settings) {
  List<Finding> findings(List<String> gpuResources) {
    List<Document> budgets = api.list(ApiType.of(ObjectKind.BUDGET), any -> true);
    List<BudgetSpec> specs =
        budgets.stream().map(each -> ((BudgetFact) DocumentFacts.fact(each)).spec()).toList();
    return Stream.of(
            limits(budgets).stream(),
            suspect(specs, gpuResources),
            unbudgeted(specs, gpuResources).stream())
        .flatMap(findings -> findings)
        .toList();
  }

  private Stream<Finding> suspect(List<BudgetSpec> budgets, List<String> gpuResources) {
    Set<String> classes = names(ApiType.of(ObjectKind.CLASS));
    Set<String> applying = names(ApiType.NAMESPACE);
    budgets.forEach(budget -> applying.add(Fields.text(budget.parent())));
    return budgets.stream()
        .flatMap(
            budget ->
                BudgetSuspicion.of(
                    budget, classes, Set.copyOf(gpuResources), applying.contains(budget.name()))
                    .map(
                        found ->
                            Finding.warning(
                                "budgets",
                                "budget " + budget.name() + ": " + found.message(),
                                "correct the name, or create what it names"))
                    .stream());
  }

  /** A cluster with no budget at all has chosen not to limit anyone. */
  private Optional<Finding> unbudgeted(List<BudgetSpec> budgets, List<String> gpuResources) {
    if (budgets.isEmpty() || !settings.budgets().defaultLimits().isEmpty()) {
      return Optional.empty();
    }
    Set<String> limited = budgets.stream().map(BudgetSpec::name).collect(Collectors.toSet());
    Set<String> found = new TreeSet<>();
    for (ObjectKind kind : List.of(ObjectKind.POD, ObjectKind.CLAIM)) {
      api.list(
          ApiType.of(kind),
          each -> {
            String namespace = each.key().namespace();
            return !limited.contains(namespace)
                && !found.contains(namespace)
                && !settings.exempts(namespace)
                && usesGpus(each, gpuResources)
                && found.add(namespace);
          });
    }
    return found.isEmpty()
        ? Optional.empty()
        : Optional.of(
            Finding.warning(
                "budgets",
                "these namespaces use GPUs and have no budget: " + Finding.some(List.copyOf(found)),
                "give each a GPUBudget, or set budgets.default"));
  }

  private static boolean usesGpus(Document document, List<String> gpuResources) {
    return !(DocumentFacts.fact(document) instanceof PodSeen seen)
        || (!seen.pod().finished() && AsIf.usesGpus(seen.pod(), gpuResources));
  }

  private Set<String> names(ApiType type) {
    return api.list(type, any -> true).stream()
        .map(each -> each.key().name())
        .collect(Collectors.toCollection(HashSet::new));
  }

  private List<Finding> limits(List<Document> budgets) {
    boolean hasDefault = !settings.budgets().defaultLimits().isEmpty();
    if (budgets.isEmpty() && !hasDefault) {
      return List.of();
    }
    Finding others =
        Finding.ok(
            "budgets",
            "a namespace with no GPUBudget has "
                + (hasDefault
                    ? "the limits " + settings.budgets().defaultLimits()
                    : "no limit; budgets.default would give it one"));
    if (!settings.sharing().enabled()) {
      return List.of(others);
    }
    List<String> uncapped =
        Stream.concat(
                budgets.stream()
                    .map(Document::json)
                    .filter(
                        budget ->
                            !caps(Trees.fields(Trees.at(budget, "spec", "limits")))
                                && Trees.string(budget, "spec", "parent").isEmpty())
                    .map(budget -> Trees.string(budget, "metadata", "name")),
                hasDefault && !caps(settings.budgets().defaultLimits())
                    ? Stream.of("the default")
                    : Stream.empty())
            .toList();
    return List.of(
        others,
        uncapped.isEmpty() || settings.sharing().minFraction().signum() > 0
            ? Finding.ok("small-shares", "small shares cannot reserve many GPUs for a small charge")
            : Finding.warning(
                "small-shares",
                "shares of 0.001 can reserve a thousand GPUs for a charge of one, in the budgets "
                    + Finding.some(uncapped),
                "add the limit sharedGPUs to them, or set sharing.minFraction, such as to 0.05"));
  }

  private static boolean caps(Map<?, ?> limits) {
    return limits.containsKey(Limits.SHARED_GPUS);
  }
}
