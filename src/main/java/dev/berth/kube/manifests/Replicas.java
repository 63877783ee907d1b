package dev.berth.kube.manifests;

import static dev.berth.kube.json.Trees.at;
import static java.util.Objects.requireNonNullElse;

import dev.berth.api.GangNames;
import dev.berth.kube.convert.PodFacts;
import dev.berth.kube.convert.PodSize;
import dev.berth.kube.json.Trees;
import io.fabric8.kubernetes.api.model.Pod;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The pods that a workload's controller would make. They are made one at a time. */
final class Replicas {
  static final int MAX_PODS = 10_000;

  final int count;
  private final Document workload;
  private final JsonObject template;

  Replicas(Document workload) {
    this.workload = workload;
    count =
        isJob()
            ? Math.min(number("parallelism", 1), number("completions", Integer.MAX_VALUE))
            : number("replicas", 1);
    if (count > MAX_PODS) {
      throw workload.error("has %d pods, and the limit is %d".formatted(count, MAX_PODS));
    }
    if (Trees.fields(at(workload.json(), "spec", "template")).isEmpty()) {
      throw workload.error("has no spec.template");
    }
    template =
        workload
            .json()
            .getJsonObject("spec")
            .getJsonObject("template")
            .copy()
            .put("apiVersion", "v1")
            .put("kind", "Pod");
    // A value of the wrong type is refused wherever it is, so all of it is read once.
    DocumentFacts.as(template, Pod.class);
    Documents.dropBulk(template);
  }

  static boolean makesPods(Document document) {
    return Set.of("apps Deployment", "apps ReplicaSet", "apps StatefulSet", "batch Job")
        .contains(document.group() + " " + document.kind());
  }

  /** Roughly what all pods take, as text or as facts. */
  long bytes() {
    return count
        * Math.max(template.encode().length(), PodSize.of(PodFacts.of(PodFacts.podOf(template))));
  }

  Stream<Document> pods() {
    int first = Trees.integer(at(workload.json(), "spec", "ordinals", "start")).orElse(0);
    return IntStream.range(0, count)
        .mapToObj(i -> DocumentFacts.reading(workload, () -> pod(first + i)));
  }

  private Document pod(int index) {
    JsonObject pod = template.copy();
    String name = workload.key().name();
    JsonObject metadata = requireNonNullElse(pod.getJsonObject("metadata"), new JsonObject());
    JsonObject labels = requireNonNullElse(metadata.getJsonObject("labels"), new JsonObject());
    if (workload.kind().equals("StatefulSet")) {
      labels.put(GangNames.STATEFUL_SET_INDEX, Integer.toString(index));
    } else if ("Indexed".equals(at(workload.json(), "spec", "completionMode"))) {
      labels.put(GangNames.JOB_INDEX, Integer.toString(index));
    }
    if (isJob()) {
      labels.put("job-name", name).put("batch.kubernetes.io/job-name", name);
    }
    JsonObject owner =
        JsonObject.of(
            "apiVersion",
            workload.json().getValue("apiVersion"),
            "kind",
            workload.kind(),
            "name",
            name,
            "uid",
            workload.metadata().getValue("uid"),
            "controller",
            true);
    metadata
        .put("name", name + "-" + index)
        .put("namespace", workload.key().namespace())
        .put("labels", labels)
        .put("ownerReferences", JsonArray.of(owner));
    return new Document(workload.source(), pod.put("metadata", metadata));
  }

  private boolean isJob() {
    return workload.kind().equals("Job");
  }

  private int number(String field, int absent) {
    Object given = at(workload.json(), "spec", field);
    if (given != null && Trees.integer(given).orElse(-1) < 0) {
      throw workload.error("spec." + field + " must be a whole number of 0 or more");
    }
    return Trees.integer(given).orElse(absent);
  }
}
