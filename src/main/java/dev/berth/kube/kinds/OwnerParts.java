package dev.berth.kube.kinds;

import static dev.berth.kube.json.Trees.at;
import static dev.berth.kube.json.Trees.items;
import static dev.berth.kube.json.Trees.string;
import static java.util.Objects.requireNonNullElse;

import dev.berth.api.GangNames;
import dev.berth.core.model.gang.Indexing;
import dev.berth.core.model.gang.OwnerFact;
import dev.berth.core.model.gang.OwnerFact.Part;
import dev.berth.core.model.pod.GangKind;
import dev.berth.core.model.pod.GangMarks;
import dev.berth.core.model.template.PodTemplate;
import dev.berth.kube.json.Fields;
import dev.berth.kube.json.Trees;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads how many pods of each template a workload makes. */
final class OwnerParts {
  private static final Pattern RANGE = Pattern.compile("(\\d{1,9})(?:-(\\d{1,9}))?");

  /** For pods that no label numbers. */
  private static final Indexing NO_INDEX = indexedBy("");

  private final ObjectMeta meta;
  private final @Nullable Object spec;
  private final @Nullable Object status;
  private final PodTemplates templates;

  OwnerParts(GenericKubernetesResource object, PodTemplates templates) {
    this.templates = templates;
    meta = object.getMetadata();
    spec = object.getAdditionalProperties().get("spec");
    status = object.getAdditionalProperties().get("status");
  }

  List<Part> of(GangKind kind) {
    return switch (kind) {
      case PLAIN ->
          List.of(
              Part.of(
                  GangMarks.MAIN,
                  number(at(spec, "replicas"), 1),
                  NO_INDEX,
                  0,
                  templates.read(
                      requireNonNullElse(
                          at(spec, "jobTemplate", "spec", "template"),
                          Trees.fields(at(spec, "template"))))));
      case JOB -> List.of(job());
      case STATEFUL_SET ->
          List.of(
              Part.of(
                  GangMarks.MAIN,
                  number(at(spec, "replicas"), 1),
                  indexedBy(GangNames.STATEFUL_SET_INDEX),
                  number(at(spec, "ordinals", "start"), 0),
                  templates.read(at(spec, "template"), at(spec, "volumeClaimTemplates"))));
      case JOB_SET -> replicatedJobs();
      case LEADER_WORKER_SET -> leaderAndWorkers(at(spec, "leaderWorkerTemplate"));
      case RAY_CLUSTER ->
          Stream.concat(
                  Stream.of(
                      Part.of(
                          GangNames.RAY_HEAD_GROUP,
                          1,
                          NO_INDEX,
                          0,
                          templates.read(at(spec, "headGroupSpec", "template")))),
                  items(at(spec, "workerGroupSpecs")).stream().map(this::rayWorkers))
              .toList();
      case KUBEFLOW -> replicaTypes();
    };
  }

  private Part job() {
    int size = jobSize(spec);
    int completions = number(at(spec, "completions"), -1);
    Set<Integer> failed = indexes(string(status, "failedIndexes"));
    int finished = number(at(status, "succeeded"), 0) + failed.size();
    // With no fixed number of completions, the first success stops all new pods.
    int needed = completions < 0 ? (finished > 0 ? 0 : size) : completions - finished;
    PodTemplate template = templates.read(at(spec, "template"));
    Set<Integer> done = new HashSet<>();
    if (template != null && completions == size) {
      done.addAll(indexes(string(status, "completedIndexes")));
      done.addAll(failed);
    }
    return Part.of(GangMarks.MAIN, size, indexedBy(GangNames.JOB_INDEX), 0, template)
        .needing(needed, Set.copyOf(done));
  }

  /**
   * A stage needs nothing before those that it waits for have finished, nor once it has finished
   * itself.
   */
  private List<Part> replicatedJobs() {
    Map<String, Integer> succeeded = new HashMap<>();
    items(at(status, "replicatedJobsStatus"))
        .forEach(each -> succeeded.put(string(each, "name"), number(at(each, "succeeded"), 0)));
    Set<String> unfinished = new HashSet<>();
    Set<String> later = new HashSet<>();
    List<Part> parts = new ArrayList<>();
    for (Object entry : items(at(spec, "replicatedJobs"))) {
      String name = string(entry, "name");
      Object job = at(entry, "template", "spec");
      int replicas = number(at(entry, "replicas"), 1);
      int left = replicas - succeeded.getOrDefault(name, 0);
      if (items(at(entry, "dependsOn")).stream()
          .anyMatch(
              other ->
                  later.contains(string(other, "name"))
                      || (string(other, "status").equals("Complete")
                          && unfinished.contains(string(other, "name"))))) {
        later.add(name);
      }
      if (left > 0) {
        unfinished.add(name);
      }
      parts.add(
          Part.of(
                  name,
                  times(replicas, jobSize(job)),
                  new Indexing(GangNames.JOB_INDEX, GangNames.JOBSET_JOB, replicas),
                  0,
                  templates.read(at(job, "template")))
              .needing(later.contains(name) ? 0 : times(left, jobSize(job)), Set.of())
              .exclusiveIn(
                  Fields.nonEmpty(
                      requireNonNullElse(
                          Fields.nonEmpty(
                              string(
                                  entry,
                                  "template",
                                  "metadata",
                                  "annotations",
                                  GangNames.JOBSET_EXCLUSIVE)),
                          Fields.map(meta.getAnnotations())
                              .getOrDefault(GangNames.JOBSET_EXCLUSIVE, "")))));
    }
    return List.copyOf(parts);
  }

  private List<Part> leaderAndWorkers(@Nullable Object group) {
    int size = number(at(group, "size"), 1);
    Indexing indexing = indexedBy(GangNames.LWS_INDEX);
    Object leader = at(group, "leaderTemplate");
    Object claims = at(group, "volumeClaimTemplates");
    PodTemplate workers = templates.read(at(group, "workerTemplate"), claims);
    Stream<Part> parts =
        leader == null
            ? Stream.of(Part.of(GangMarks.MAIN, size, indexing, 0, workers))
            : Stream.of(
                Part.of(GangMarks.LEADER, 1, indexing, 0, templates.read(leader, claims)),
                Part.of(GangMarks.WORKERS, size - 1, indexing, 1, workers));
    return parts
        .map(
            part ->
                part.exclusiveIn(Fields.map(meta.getAnnotations()).get(GangNames.LWS_EXCLUSIVE)))
        .toList();
  }

  private Part rayWorkers(@Nullable Object group) {
    int least = number(at(group, "minReplicas"), 0);
    int replicas =
        Math.max(
            least,
            Math.min(
                number(at(group, "replicas"), 0),
                number(at(group, "maxReplicas"), Integer.MAX_VALUE)));
    int hosts = Boolean.TRUE.equals(at(group, "suspend")) ? 0 : number(at(group, "numOfHosts"), 1);
    return Part.of(
            string(group, "groupName"),
            times(replicas, hosts),
            NO_INDEX,
            0,
            templates.read(at(group, "template")))
        .startingWith(times(least, hosts));
  }

  private List<Part> replicaTypes() {
    Map<String, @Nullable Object> byType = new TreeMap<>();
    Trees.fields(spec)
        .forEach(
            (field, types) -> {
              if (String.valueOf(field).endsWith("ReplicaSpecs")) {
                Trees.fields(types)
                    .forEach(
                        (type, each) ->
                            byType.put(String.valueOf(type).toLowerCase(Locale.ROOT), each));
              }
            });
    boolean launcherWorks = Boolean.TRUE.equals(at(spec, "runLauncherAsWorker"));
    List<Part> parts =
        byType.entrySet().stream()
            .map(
                type ->
                    Part.of(
                        type.getKey(),
                        number(at(type.getValue(), "replicas"), 1),
                        indexedBy(GangNames.KUBEFLOW_INDEX),
                        launcherWorks && type.getKey().equals("worker") ? 1 : 0,
                        templates.read(at(type.getValue(), "template"))))
            .toList();
    int minimum =
        number(
            at(spec, "runPolicy", "schedulingPolicy", "minAvailable"),
            number(at(spec, "elasticPolicy", "minReplicas"), Integer.MAX_VALUE));
    List<Integer> shares = OwnerFact.shareOut(minimum, parts.stream().map(Part::count).toList());
    return IntStream.range(0, parts.size())
        .mapToObj(i -> parts.get(i).startingWith(shares.get(i)))
        .toList();
  }

  private static int jobSize(@Nullable Object job) {
    return Math.min(
        number(at(job, "parallelism"), 1), number(at(job, "completions"), Integer.MAX_VALUE));
  }

  private static int times(int one, int other) {
    return (int) Math.max(0, Math.min((long) one * other, Integer.MAX_VALUE));
  }

  /** Reads a list such as {@code 1,3-5}, as far as a gang can have ranks. */
  private static Set<Integer> indexes(String text) {
    Set<Integer> indexes = new HashSet<>();
    Matcher range = RANGE.matcher(text);
    while (range.find()) {
      int last = Integer.parseInt(requireNonNullElse(range.group(2), range.group(1)));
      IntStream.rangeClosed(Integer.parseInt(range.group(1)), Math.min(last, GangMarks.MAX_SIZE))
          .forEach(indexes::add);
    }
    return indexes;
  }

  private static Indexing indexedBy(String label) {
    return new Indexing(label, null, 0);
  }

  private static int number(@Nullable Object node, int absent) {
    return node == null ? absent : Math.max(0, Trees.integer(node).orElse(Integer.MAX_VALUE));
  }
}
