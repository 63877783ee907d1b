package dev.berth.setup;

import dev.berth.config.Settings;
import dev.berth.core.ledger.Limits;
import dev.berth.core.model.ObjectKind;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.json.Trees;
import dev.berth.kube.manifests.Document;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Whether a tenant could take more than its budget is meant to allow. */
record BudgetChecks(Api api, Settings settings) {
  List<Finding> findings() {
    List<Document> budgets = api.list(ApiType.of(ObjectKind.BUDGET), any -> true);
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
