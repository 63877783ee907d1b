package dev.berth.kube.manifests;

import static dev.berth.kube.json.Trees.at;
import static dev.berth.kube.json.Trees.items;
import static dev.berth.kube.json.Trees.string;
import static java.util.Objects.requireNonNullElse;

import dev.berth.api.GangNames;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.json.Trees;
import dev.berth.kube.kinds.OwnerFacts;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * What the controller of a workload would make first: its pods, and the objects between it and
 * them.
 */
final class Expansion {
  private static final Set<String> OTHER_KINDS =
      Set.of("apps ReplicaSet", "ray.io RayJob", "ray.io RayService");

  final List<Replicas> replicas = new ArrayList<>();

  /** Such as the Jobs of a JobSet. */
  final List<Document> children = new ArrayList<>();

  private final UnaryOperator<Document> stamp;

  /** {@code stamp} gives a child its uid. */
  Expansion(Document workload, UnaryOperator<Document> stamp) {
    this.stamp = stamp;
    expand(workload);
  }

  static boolean makesPods(Document document) {
    ApiType type = DocumentFacts.of(document);
    return OTHER_KINDS.contains(document.groupAndKind())
        || (type != null
            && (OwnerFacts.BUILT_IN.contains(type) || OwnerFacts.CUSTOM.contains(type)));
  }

  private void expand(Document workload) {
    Object spec = at(workload.json(), "spec");
    String name = workload.key().name();
    switch (workload.kind()) {
      case "Deployment", "ReplicaSet" ->
          replicas.add(
              new Replicas(
                  workload,
                  at(spec, "template"),
                  number(workload, spec, "replicas", 1),
                  i -> name + "-" + i,
                  i -> Map.of()));
      case "StatefulSet" -> {
        int first = Trees.integer(at(spec, "ordinals", "start")).orElse(0);
        replicas.add(
            new Replicas(
                workload,
                at(spec, "template"),
                number(workload, spec, "replicas", 1),
                i -> name + "-" + (first + i),
                i -> Map.of(GangNames.STATEFUL_SET_INDEX, Integer.toString(first + i))));
      }
      case "Job" -> job(workload, Map.of());
      case "CronJob" ->
          expand(
              child(workload, "batch/v1", "Job", name + "-next", at(spec, "jobTemplate", "spec")));
      case "JobSet" -> jobSet(workload);
      case "LeaderWorkerSet" -> leaderWorkerSet(workload);
      case "RayJob", "RayService" ->
          expand(
              child(
                  workload,
                  "ray.io/v1",
                  "RayCluster",
                  name + "-cluster",
                  requireNonNullElse(
                      at(spec, "rayClusterSpec"), Trees.fields(at(spec, "rayClusterConfig")))));
      case "RayCluster" -> rayCluster(workload);
      default -> kubeflow(workload);
    }
  }

  private void job(Document job, Map<String, String> more) {
    Object spec = at(job.json(), "spec");
    String name = job.key().name();
    boolean indexed = string(spec, "completionMode").equals("Indexed") || !more.isEmpty();
    replicas.add(
        new Replicas(
            job,
            at(spec, "template"),
            Math.min(
                number(job, spec, "parallelism", 1),
                number(job, spec, "completions", Integer.MAX_VALUE)),
            i -> name + "-" + i,
            i -> {
              Map<String, String> labels = new HashMap<>(more);
              labels.putAll(Map.of("job-name", name, "batch.kubernetes.io/job-name", name));
              labels.putAll(indexed ? Map.of(GangNames.JOB_INDEX, Integer.toString(i)) : Map.of());
              return labels;
            }));
  }

  /** A stage that waits for another to complete has no pods yet. */
  private void jobSet(Document jobSet) {
    String name = jobSet.key().name();
    Set<String> later = new HashSet<>();
    for (Object entry : items(at(jobSet.json(), "spec", "replicatedJobs"))) {
      String set = string(entry, "name");
      if (items(at(entry, "dependsOn")).stream()
          .anyMatch(
              other ->
                  string(other, "status").equals("Complete")
                      || later.contains(string(other, "name")))) {
        later.add(set);
        continue;
      }
      for (int job = 0; job < number(jobSet, entry, "replicas", 1); job++) {
        job(
            child(
                jobSet,
                "batch/v1",
                "Job",
                name + "-" + set + "-" + job,
                at(entry, "template", "spec")),
            Map.of(
                GangNames.JOBSET_NAME,
                name,
                GangNames.JOBSET_SET,
                set,
                GangNames.JOBSET_JOB,
                Integer.toString(job)));
      }
    }
  }

  private void leaderWorkerSet(Document set) {
    String name = set.key().name();
    Object group = at(set.json(), "spec", "leaderWorkerTemplate");
    int groups = number(set, at(set.json(), "spec"), "replicas", 1);
    int workers = Math.max(0, number(set, group, "size", 1) - 1);
    BiFunction<Integer, Integer, Map<String, String>> labels =
        (index, worker) ->
            Map.of(
                GangNames.LWS_NAME,
                name,
                GangNames.LWS_GROUP,
                index.toString(),
                GangNames.LWS_INDEX,
                worker.toString());
    UnaryOperator<@Nullable Object> sized =
        template ->
            Replicas.copy(template)
                .mergeIn(
                    JsonObject.of(
                        "metadata",
                        JsonObject.of(
                            "annotations",
                            JsonObject.of(GangNames.LWS_SIZE, Integer.toString(workers + 1)))),
                    true);
    Object workerTemplate = at(group, "workerTemplate");
    replicas.add(
        new Replicas(
            set,
            sized.apply(
                requireNonNullElse(at(group, "leaderTemplate"), Trees.fields(workerTemplate))),
            groups,
            i -> name + "-" + i,
            i -> labels.apply(i, 0)));
    replicas.add(
        new Replicas(
            set,
            sized.apply(workerTemplate),
            (long) groups * workers,
            i -> name + "-" + i / workers + "-" + (i % workers + 1),
            i -> labels.apply(i / workers, i % workers + 1)));
  }

  private void rayCluster(Document cluster) {
    String name = cluster.key().name();
    Object spec = at(cluster.json(), "spec");
    replicas.add(
        new Replicas(
            cluster,
            at(spec, "headGroupSpec", "template"),
            1,
            i -> name + "-head",
            i ->
                Map.of(
                    GangNames.RAY_CLUSTER, name, GangNames.RAY_GROUP, GangNames.RAY_HEAD_GROUP)));
    for (Object group : items(at(spec, "workerGroupSpecs"))) {
      String set = string(group, "groupName");
      long count =
          Math.max(
              number(cluster, group, "minReplicas", 0),
              Math.min(
                  number(cluster, group, "replicas", 0),
                  number(cluster, group, "maxReplicas", Integer.MAX_VALUE)));
      replicas.add(
          new Replicas(
              cluster,
              at(group, "template"),
              Boolean.TRUE.equals(at(group, "suspend"))
                  ? 0
                  : count * number(cluster, group, "numOfHosts", 1),
              i -> name + "-" + set + "-worker-" + i,
              i -> Map.of(GangNames.RAY_CLUSTER, name, GangNames.RAY_GROUP, set)));
    }
  }

  private void kubeflow(Document job) {
    String name = job.key().name();
    Object spec = at(job.json(), "spec");
    Trees.fields(spec).entrySet().stream()
        .filter(field -> String.valueOf(field.getKey()).endsWith("ReplicaSpecs"))
        .forEach(
            field ->
                Trees.fields(field.getValue())
                    .forEach(
                        (type, each) -> {
                          String set = String.valueOf(type).toLowerCase(Locale.ROOT);
                          int first =
                              set.equals("worker")
                                      && Boolean.TRUE.equals(at(spec, "runLauncherAsWorker"))
                                  ? 1
                                  : 0;
                          replicas.add(
                              new Replicas(
                                  job,
                                  at(each, "template"),
                                  number(job, each, "replicas", 1),
                                  i -> name + "-" + set + "-" + i,
                                  i ->
                                      Map.of(
                                          GangNames.KUBEFLOW_NAME,
                                          name,
                                          GangNames.KUBEFLOW_SET,
                                          set,
                                          GangNames.KUBEFLOW_INDEX,
                                          Integer.toString(first + i))));
                        }));
  }

  private Document child(
      Document parent, String apiVersion, String kind, String name, @Nullable Object spec) {
    if (children.size() >= Replicas.MAX_PODS) {
      throw parent.error("makes more than the limit of " + Replicas.MAX_PODS + " Jobs");
    }
    JsonObject own = Replicas.copy(spec);
    own.remove("suspend");
    Document child =
        stamp.apply(
            new Document(
                parent.source(),
                JsonObject.of(
                    "apiVersion",
                    apiVersion,
                    "kind",
                    kind,
                    "metadata",
                    JsonObject.of(
                        "name",
                        name,
                        "namespace",
                        parent.key().namespace(),
                        "ownerReferences",
                        parent.asOwner()),
                    "spec",
                    own)));
    children.add(child);
    return child;
  }

  private static int number(Document workload, @Nullable Object spec, String field, int absent) {
    Object given = at(spec, field);
    if (given != null && Trees.integer(given).orElse(-1) < 0) {
      throw workload.error("spec." + field + " must be a whole number of 0 or more");
    }
    return Trees.integer(given).orElse(absent);
  }
}
