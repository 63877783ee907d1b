package dev.berth.setup;

import dev.berth.config.Settings;
import dev.berth.core.explain.ClusterSnapshot;
import dev.berth.core.fairness.Shares;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.cluster.BudgetFact;
import dev.berth.core.model.gang.OwnerFact;
import dev.berth.core.model.pod.PodFact;
import dev.berth.kube.calls.Controllers;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.convert.PodFacts;
import dev.berth.kube.json.Trees;
import dev.berth.kube.manifests.AsIf;
import dev.berth.kube.manifests.Document;
import dev.berth.kube.manifests.DocumentFacts;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.batch.v1.Job;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Whether guarantees can be kept, and whether the Jobs that may be evicted would survive it. */
record FairnessChecks(Api api, Settings settings) {
  private static final String CHECK = "fairness";
  private static final ApiType JOB = new ApiType("batch", "v1", "Job", "jobs", true);

  List<Finding> findings(List<String> gpuResources) {
    List<BudgetFact> budgets =
        api.list(ApiType.of(ObjectKind.BUDGET), any -> true).stream()
            .map(each -> (BudgetFact) DocumentFacts.fact(each))
            .toList();
    Shares shares =
        new ClusterSnapshot(List.copyOf(budgets), settings.rules(), settings::policy, Instant.now())
            .shares();
    if (!shares.hasMembers()) {
      return List.of();
    }
    List<Finding> findings = new ArrayList<>();
    for (BudgetFact budget : budgets) {
      Stream.ofNullable(budget.shown())
          .flatMap(report -> report.conditions().stream())
          .filter(condition -> condition.type().equals("Overcommitted"))
          .forEach(
              condition ->
                  findings.add(
                      Finding.warning(
                          CHECK,
                          "budget "
                              + budget.spec().name()
                              + " is overcommitted: "
                              + condition.message(),
                          "lower the guarantees, or add GPUs or raise the limit")));
    }
    List<String> fragile =
        api
            .list(
                JOB, job -> shares.isMember(job.key().namespace()) && isFragile(job, gpuResources))
            .stream()
            .map(job -> job.key().toString())
            .toList();
    if (!fragile.isEmpty()) {
      findings.add(
          Finding.warning(
              CHECK,
              "these Jobs may be evicted, and would count that as a failure: "
                  + Finding.some(fragile),
              "give each a podFailurePolicy that ignores the condition DisruptionTarget, as in docs/guides/operator/fairness.md"));
    }
    return findings.isEmpty()
        ? List.of(
            Finding.ok(
                CHECK,
                "every guarantee can be kept, and no Job would count an eviction as a failure"))
        : findings;
  }

  private static boolean isFragile(Document document, List<String> gpuResources) {
    Pod pod = PodFacts.podOf(Trees.at(document.json(), "spec", "template"));
    PodFact fact = PodFacts.of(pod);
    return AsIf.usesGpus(fact, gpuResources)
        && fact.scheduling().policy().preemptible()
        && fact.use().isEmpty()
        && ((OwnerFact) DocumentFacts.fact(document)).ended() == null
        && !Controllers.ignoresDisruption(DocumentFacts.as(document.json(), Job.class));
  }
}
