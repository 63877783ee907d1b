package dev.berth.importing;

import dev.berth.core.model.ObjectKind;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.convert.ResourceQuotaFacts;
import dev.berth.kube.manifests.Document;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/** Works out the GPUClasses and GPUBudgets that stand for what a cluster has now. */
public final class Importer {
  /** The kinds that it reads. Pods say which namespace uses which of KAI's Queues. */
  public static final List<ApiType> KINDS =
      List.of(
          ApiType.of(ObjectKind.NODE),
          ApiType.NAMESPACE,
          ResourceQuotaFacts.TYPE,
          ApiType.of(ObjectKind.CLASS),
          ApiType.of(ObjectKind.BUDGET),
          KueueQueues.CLUSTER_QUEUE,
          KueueQueues.LOCAL_QUEUE,
          KueueQueues.COHORT,
          KueueQueues.FLAVOR,
          KueueQueues.TOPOLOGY,
          KaiQueues.QUEUE);

  /** What to apply, and all that could not be carried over. */
  public record Imported(List<JsonObject> objects, List<String> notes) {}

  private Importer() {}

  /** Whether the pods have to be read too. */
  public static boolean needsPods(List<Document> documents) {
    return !new Sources(documents, List.of()).of(KaiQueues.QUEUE).isEmpty();
  }

  public static Imported from(List<Document> documents, List<String> gpuResources) {
    Sources sources = new Sources(documents, gpuResources);
    documents.stream()
        .filter(
            each ->
                !each.kind().equals("Pod")
                    && KINDS.stream()
                        .noneMatch(
                            type ->
                                type.kind().equals(each.kind())
                                    && type.group().equals(each.group())))
        .forEach(each -> sources.note(each, "its kind is not one that is imported"));
    ClassImport classes = new ClassImport(sources);
    KueueQueues kueue = new KueueQueues(sources, classes);
    classes.addNodes();
    BudgetImport budgets =
        new BudgetImport(
            sources,
            Stream.concat(
                    kueue.queues().stream(), new KaiQueues(sources, classes).queues().stream())
                .toList());
    return new Imported(
        Stream.concat(classes.made.stream(), budgets.objects().stream()).toList(),
        List.copyOf(sources.notes));
  }

  /** Fields that are null are left out. */
  static JsonObject object(ObjectKind kind, String name, JsonObject spec) {
    spec.getMap().values().removeIf(Objects::isNull);
    return JsonObject.of(
        "apiVersion",
        ApiType.of(kind).apiVersion(),
        "kind",
        ApiType.of(kind).kind(),
        "metadata",
        JsonObject.of("name", name),
        "spec",
        spec);
  }
}
