package dev.berth.kube.convert;

import static dev.berth.kube.json.Trees.at;
import static dev.berth.kube.json.Trees.items;
import static dev.berth.kube.json.Trees.string;
import static java.util.Objects.requireNonNullElse;

import dev.berth.api.GangNames;
import dev.berth.api.KueueNames;
import dev.berth.api.Names;
import dev.berth.core.model.Owner;
import dev.berth.core.model.gang.Indexing;
import dev.berth.core.model.gang.OwnerFact;
import dev.berth.core.model.pod.GangKind;
import dev.berth.core.model.pod.GangMarks;
import dev.berth.core.model.pod.PodFact;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.json.Fields;
import dev.berth.kube.json.Trees;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSchedulingGate;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.PodTemplateSpec;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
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

/** Turns the objects that make gangs into facts. */
public final class OwnerFacts {
  public static final ApiType JOB = new ApiType("batch", "v1", "Job", "jobs", true);
  public static final ApiType STATEFUL_SET =
      new ApiType("apps", "v1", "StatefulSet", "statefulsets", true);

  /** The kinds that have CRDs. */
  public static final List<ApiType> CUSTOM =
      Stream.concat(
              Stream.of(
                  new ApiType("jobset.x-k8s.io", "v1alpha2", "JobSet", "jobsets", true),
                  new ApiType(
                      "leaderworkerset.x-k8s.io",
                      "v1",
                      "LeaderWorkerSet",
                      "leaderworkersets",
                      true),
                  new ApiType("kubeflow.org", "v2beta1", "MPIJob", "mpijobs", true)),
              Stream.of("PyTorchJob", "TFJob", "XGBoostJob", "PaddleJob", "JAXJob")
                  .map(
                      kind ->
                          new ApiType(
                              "kubeflow.org",
                              "v1",
                              kind,
                              kind.toLowerCase(Locale.ROOT) + "s",
                              true)))
          .toList();

  private static final KubernetesSerialization SERIALIZATION = new KubernetesSerialization();
  private static final Set<String> ENDINGS = Set.of("Complete", "Completed", "Succeeded", "Failed");
  private static final Pattern RANGE = Pattern.compile("(\\d{1,9})(?:-(\\d{1,9}))?");

  private final ObjectMeta meta;
  private final GangKind kind;
  private final @Nullable Object spec;
  private final @Nullable Object status;
  private final Set<String> templateAnnotations = new HashSet<>();

  private OwnerFacts(GenericKubernetesResource object, ApiType type) {
    meta = object.getMetadata();
    spec = object.getAdditionalProperties().get("spec");
    status = object.getAdditionalProperties().get("status");
    kind =
        switch (type.kind()) {
          case "Job" -> GangKind.JOB;
          case "StatefulSet" -> GangKind.STATEFUL_SET;
          case "JobSet" -> GangKind.JOB_SET;
          case "LeaderWorkerSet" -> GangKind.LEADER_WORKER_SET;
          default -> GangKind.KUBEFLOW;
        };
  }

  /** The items of a list of built-in objects do not say their kind, so it is passed in. */
  public static OwnerFact of(GenericKubernetesResource object, ApiType type) {
    OwnerFacts reader = new OwnerFacts(object, type);
    ObjectMeta meta = reader.meta;
    List<OwnerFact.Part> parts = reader.parts();
    return new OwnerFact(
        reader.kind,
        new Owner(
            requireNonNullElse(Fields.nonEmpty(object.getApiVersion()), type.apiVersion()),
            type.kind(),
            meta.getName(),
            Fields.text(meta.getUid())),
        Fields.text(meta.getNamespace()).intern(),
        Fields.controller(meta),
        reader.ended(parts),
        parts,
        MisplacedRequests.ofOwner(type.kind(), meta, reader.templateAnnotations));
  }

  private @Nullable String ended(List<OwnerFact.Part> parts) {
    if (meta.getDeletionTimestamp() != null) {
      return "is being deleted";
    }
    if (items(at(status, "conditions")).stream()
        .anyMatch(c -> ENDINGS.contains(string(c, "type")) && string(c, "status").equals("True"))) {
      return "has finished";
    }
    if (Boolean.TRUE.equals(at(spec, "suspend"))
        || Boolean.TRUE.equals(at(spec, "runPolicy", "suspend"))) {
      return "is suspended";
    }
    return parts.stream().allMatch(part -> part.count() == 0) ? "is scaled to zero" : null;
  }

  private List<OwnerFact.Part> parts() {
    return switch (kind) {
      case JOB -> List.of(job());
      case STATEFUL_SET ->
          List.of(
              part(
                  GangMarks.MAIN,
                  number(at(spec, "replicas"), 1),
                  indexedBy(GangNames.STATEFUL_SET_INDEX),
                  number(at(spec, "ordinals", "start"), 0),
                  at(spec, "template")));
      case JOB_SET -> items(at(spec, "replicatedJobs")).stream().map(this::replicatedJob).toList();
      case LEADER_WORKER_SET -> leaderAndWorkers(at(spec, "leaderWorkerTemplate"));
      default -> replicaTypes();
    };
  }

  private OwnerFact.Part job() {
    int size = jobSize(spec);
    int completions = number(at(spec, "completions"), -1);
    Set<Integer> failed = indexes(string(status, "failedIndexes"));
    int finished = number(at(status, "succeeded"), 0) + failed.size();
    // With no fixed number of completions, the first success stops all new pods.
    int needed = completions < 0 ? (finished > 0 ? 0 : size) : completions - finished;
    PodFact template = template(at(spec, "template"));
    Set<Integer> done = new HashSet<>();
    if (template != null && completions == size) {
      done.addAll(indexes(string(status, "completedIndexes")));
      done.addAll(failed);
    }
    return new OwnerFact.Part(
        GangMarks.MAIN,
        size,
        Math.max(0, Math.min(size, needed)),
        Set.copyOf(done),
        indexedBy(GangNames.JOB_INDEX),
        0,
        template);
  }

  private OwnerFact.Part replicatedJob(@Nullable Object entry) {
    Object job = at(entry, "template", "spec");
    int replicas = number(at(entry, "replicas"), 1);
    return part(
        string(entry, "name"),
        (int) Math.min((long) replicas * jobSize(job), Integer.MAX_VALUE),
        new Indexing(GangNames.JOB_INDEX, GangNames.JOBSET_JOB, replicas),
        0,
        at(job, "template"));
  }

  private List<OwnerFact.Part> leaderAndWorkers(@Nullable Object group) {
    int size = number(at(group, "size"), 1);
    Indexing indexing = indexedBy(GangNames.LWS_INDEX);
    Object leader = at(group, "leaderTemplate");
    Object workers = at(group, "workerTemplate");
    return leader == null
        ? List.of(part(GangMarks.MAIN, size, indexing, 0, workers))
        : List.of(
            part(GangMarks.LEADER, 1, indexing, 0, leader),
            part(GangMarks.WORKERS, size - 1, indexing, 1, workers));
  }

  private List<OwnerFact.Part> replicaTypes() {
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
    return byType.entrySet().stream()
        .map(
            type ->
                part(
                    type.getKey(),
                    number(at(type.getValue(), "replicas"), 1),
                    indexedBy(GangNames.KUBEFLOW_INDEX),
                    launcherWorks && type.getKey().equals("worker") ? 1 : 0,
                    at(type.getValue(), "template")))
        .toList();
  }

  private OwnerFact.Part part(
      String name, int count, Indexing indexing, int offset, @Nullable Object template) {
    return new OwnerFact.Part(name, count, count, Set.of(), indexing, offset, template(template));
  }

  /** A gated pod as the template would make it, if that pod would be in this owner's gang. */
  private @Nullable PodFact template(@Nullable Object template) {
    List<String> keys =
        Trees.fields(at(template, "metadata", "annotations")).keySet().stream()
            .map(String::valueOf)
            .toList();
    templateAnnotations.addAll(keys);
    // Most owners make no gang, and their templates are not worth converting.
    if (keys.stream()
        .noneMatch(key -> key.startsWith(Names.GROUP) || key.startsWith(KueueNames.GROUP))) {
      return null;
    }
    Pod pod = podOf(template);
    pod.getMetadata().setNamespace(meta.getNamespace());
    pod.getSpec().getSchedulingGates().add(new PodSchedulingGate(Names.GATE));
    boolean member =
        GangMarking.asks(pod)
            && Fields.nonEmpty(pod.getSpec().getNodeName()) == null
            && !Fields.map(pod.getMetadata().getLabels()).containsKey(GangNames.GANG);
    return member
        ? PodFacts.of(pod, GangMarking.marks(pod.getMetadata(), kind, meta.getName(), "", null))
        : null;
  }

  /** The pod of a template, with nothing defaulted. */
  public static Pod podOf(@Nullable Object template) {
    PodTemplateSpec given =
        SERIALIZATION.convertValue(Trees.fields(template), PodTemplateSpec.class);
    return new Pod(
        "v1",
        "Pod",
        requireNonNullElse(given.getMetadata(), new ObjectMeta()),
        requireNonNullElse(given.getSpec(), new PodSpec()),
        null);
  }

  private static int jobSize(@Nullable Object job) {
    return Math.min(
        number(at(job, "parallelism"), 1), number(at(job, "completions"), Integer.MAX_VALUE));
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
