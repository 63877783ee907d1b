package dev.berth.kube;

import static dev.berth.kube.Trees.at;
import static java.util.Objects.requireNonNullElse;

import dev.berth.api.GangNames;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** The pods that a workload's controller would make. */
final class Replicas {
  static final int MAX_PODS = 10_000;

  private Replicas() {}

  static boolean makesPods(Document document) {
    return Set.of("apps Deployment", "apps ReplicaSet", "apps StatefulSet", "batch Job")
        .contains(document.group() + " " + document.kind());
  }

  static List<Document> of(Document workload) {
    Object spec = workload.json().getValue("spec");
    boolean job = workload.kind().equals("Job");
    int count =
        job
            ? Math.min(
                number(workload, "parallelism", 1),
                number(workload, "completions", Integer.MAX_VALUE))
            : number(workload, "replicas", 1);
    if (count > MAX_PODS) {
      throw workload.error("has %d pods, and the limit is %d".formatted(count, MAX_PODS));
    }
    if (Trees.fields(at(spec, "template")).isEmpty()) {
      throw workload.error("has no spec.template");
    }
    String indexLabel =
        workload.kind().equals("StatefulSet")
            ? GangNames.STATEFUL_SET_INDEX
            : "Indexed".equals(at(spec, "completionMode")) ? GangNames.JOB_INDEX : null;
    int first = Trees.integer(at(spec, "ordinals", "start")).orElse(0);
    JsonObject owner =
        JsonObject.of(
            "apiVersion",
            workload.json().getValue("apiVersion"),
            "kind",
            workload.kind(),
            "name",
            workload.key().name(),
            "uid",
            workload.metadata().getValue("uid"),
            "controller",
            true);
    List<Document> pods = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      JsonObject pod =
          workload
              .json()
              .getJsonObject("spec")
              .getJsonObject("template")
              .copy()
              .put("apiVersion", "v1")
              .put("kind", "Pod");
      JsonObject metadata = requireNonNullElse(pod.getJsonObject("metadata"), new JsonObject());
      JsonObject labels = requireNonNullElse(metadata.getJsonObject("labels"), new JsonObject());
      if (indexLabel != null) {
        labels.put(indexLabel, Integer.toString(first + i));
      }
      if (job) {
        labels
            .put("job-name", workload.key().name())
            .put("batch.kubernetes.io/job-name", workload.key().name());
      }
      metadata
          .put("name", workload.key().name() + "-" + (first + i))
          .put("namespace", workload.key().namespace())
          .put("labels", labels)
          .put("ownerReferences", JsonArray.of(owner));
      pods.add(new Document(workload.source(), pod.put("metadata", metadata)));
    }
    return pods;
  }

  private static int number(Document workload, String field, int absent) {
    Object given = at(workload.json(), "spec", field);
    if (given != null && Trees.integer(given).orElse(-1) < 0) {
      throw workload.error("spec." + field + " must be a whole number of 0 or more");
    }
    return Trees.integer(given).orElse(absent);
  }
}
