package dev.berth.kube.calls;

import static dev.berth.kube.json.Fields.list;
import static dev.berth.kube.json.Fields.map;
import static java.util.Objects.requireNonNullElse;

import dev.berth.core.commands.Replacement;
import dev.berth.core.model.Key;
import dev.berth.core.model.Owner;
import dev.berth.core.model.Ref;
import dev.berth.core.model.claim.VmFact;
import dev.berth.kube.client.ApiPaths;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.KubeApi;
import dev.berth.kube.convert.KubeVirtFacts;
import dev.berth.kube.json.Fields;
import dev.berth.kube.kinds.OwnerFacts;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodCondition;
import io.fabric8.kubernetes.api.model.PodConditionBuilder;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.fabric8.kubernetes.api.model.batch.v1.Job;
import io.fabric8.kubernetes.api.model.batch.v1.JobSpec;
import io.fabric8.kubernetes.api.model.batch.v1.JobStatus;
import io.fabric8.kubernetes.api.model.batch.v1.PodFailurePolicyRule;
import io.smallrye.mutiny.Uni;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads a pod's controllers, live. */
public final class Controllers {
  private static final String JOB = "batch/v1 Job";
  private static final Map<String, String> PLURALS =
      Map.of(
          "apps/v1 ReplicaSet",
          "replicasets",
          "apps/v1 StatefulSet",
          "statefulsets",
          "apps/v1 DaemonSet",
          "daemonsets",
          "v1 ReplicationController",
          "replicationcontrollers",
          JOB,
          "jobs");
  private static final Set<String> JOB_ENDINGS =
      Set.of("Complete", "Failed", "FailureTarget", "SuccessCriteriaMet");

  /** The workloads that Berth may read, to find what a user wrote. */
  private static final Set<String> READABLE =
      Stream.concat(
              Stream.concat(OwnerFacts.BUILT_IN.stream(), OwnerFacts.CUSTOM.stream())
                  .map(type -> type.group() + " " + type.kind()),
              Stream.of(
                  "apps ReplicaSet",
                  "apps DaemonSet",
                  "trainer.kubeflow.org TrainJob",
                  "ray.io RayJob",
                  "ray.io RayService"))
          .collect(Collectors.toUnmodifiableSet());

  private static final Pattern API_VERSION = Pattern.compile("([a-z0-9.-]+)/v[a-z0-9]+");
  private static final int MAX_DEPTH = 4;

  /** One controller of a chain. Its metadata is empty if it could not be read. */
  public record Link(Owner owner, ObjectMeta metadata) {}

  private Controllers() {}

  /**
   * A controller, that one's controller, and so on. The chain ends with the first that Berth cannot
   * read.
   */
  public static Uni<List<Link>> chain(String namespace, @Nullable Owner first, KubeApi api) {
    return extend(List.of(), namespace, first, api);
  }

  private static Uni<List<Link>> extend(
      List<Link> chain, String namespace, @Nullable Owner owner, KubeApi api) {
    if (owner == null || chain.size() == MAX_DEPTH) {
      return Uni.createFrom().item(chain);
    }
    return metadata(namespace, owner, api)
        .chain(
            meta ->
                extend(
                    Stream.concat(chain.stream(), Stream.of(new Link(owner, meta))).toList(),
                    namespace,
                    Fields.controller(meta),
                    api));
  }

  private static Uni<ObjectMeta> metadata(String namespace, Owner owner, KubeApi api) {
    Matcher version = API_VERSION.matcher(owner.apiVersion());
    if (!version.matches() || !READABLE.contains(version.group(1) + " " + owner.kind())) {
      return Uni.createFrom().item(new ObjectMeta());
    }
    return api.persist(
            Call.get(
                ApiPaths.object(
                    owner.apiVersion(),
                    owner.kind().toLowerCase(Locale.ROOT) + "s",
                    new Key(namespace, owner.name()))))
        .map(
            reply ->
                reply.notFound()
                        || reply.code() == 403
                        || !isLive(
                            reply.orFail("read " + owner.kind() + " " + owner.name()).json(), owner)
                    ? new ObjectMeta()
                    : reply.as(GenericKubernetesResource.class).getMetadata());
  }

  /** Whether the controller would replace the pod. */
  public static Uni<Replacement> replacementOf(Pod pod, KubeApi api) {
    Ref vmi = KubeVirtFacts.owningVmi(pod.getMetadata());
    if (vmi != null) {
      return ofLauncher(vmi, new LiveReads(api));
    }
    Owner owner = Fields.controller(pod.getMetadata());
    String type = owner == null ? "" : owner.apiVersion() + " " + owner.kind();
    String plural = PLURALS.get(type);
    if (owner == null || plural == null) {
      return Uni.createFrom().item(new Replacement.Never());
    }
    Key key = new Key(pod.getMetadata().getNamespace(), owner.name());
    return api.persist(Call.get(ApiPaths.object(owner.apiVersion(), plural, key)))
        .map(
            reply -> {
              if (reply.notFound()
                  || !isLive(reply.orFail("read " + owner.kind() + " " + key).json(), owner)) {
                return new Replacement.Never();
              }
              return type.equals(JOB) ? ofJob(reply.as(Job.class), pod) : new Replacement.Certain();
            });
  }

  /** A VMI fails when its launcher goes, and only its VM can make another. */
  private static Uni<Replacement> ofLauncher(Ref vmi, LiveReads live) {
    return live.vmi(vmi)
        .chain(found -> found.map(live::vmOf).orElse(Uni.createFrom().item(Optional.empty())))
        .map(
            vm ->
                vm.filter(VmFact::replacesFailedVmi).isPresent()
                    ? new Replacement.Certain()
                    : new Replacement.Never());
  }

  static Replacement ofJob(Job job, Pod pod) {
    JobSpec spec = job.getSpec();
    JobStatus status = requireNonNullElse(job.getStatus(), new JobStatus());
    boolean ending =
        list(status.getConditions()).stream()
            .anyMatch(c -> JOB_ENDINGS.contains(c.getType()) && "True".equals(c.getStatus()));
    String action = failureAction(spec, pod);
    // With no fixed number of completions, the first success stops all new pods.
    boolean draining = spec.getCompletions() == null && count(status.getSucceeded()) > 0;
    if (ending || draining || Boolean.TRUE.equals(spec.getSuspend()) || action.startsWith("Fail")) {
      return new Replacement.Never();
    }
    if (action.equals("Ignore")) {
      return new Replacement.Certain();
    }
    if (spec.getBackoffLimitPerIndex() != null) {
      String earlier =
          map(pod.getMetadata().getAnnotations())
              .getOrDefault("batch.kubernetes.io/job-index-failure-count", "0");
      if (!earlier.matches("\\d{1,9}")
          || Integer.parseInt(earlier) >= spec.getBackoffLimitPerIndex()) {
        return new Replacement.Never();
      }
    }
    int uncounted =
        status.getUncountedTerminatedPods() == null
            ? 0
            : list(status.getUncountedTerminatedPods().getFailed()).size();
    return new Replacement.AtAFailure(
        job.getMetadata().getUid(),
        count(status.getFailed()) + uncounted + count(status.getTerminating()),
        count(spec.getBackoffLimit()));
  }

  /** Whether a Job counts no failure for a pod that is evicted. */
  public static boolean ignoresDisruption(Job job) {
    return failureAction(job.getSpec(), disrupted(new Pod())).equals("Ignore");
  }

  /** Gives a pod, as it was read, the condition that an eviction will. */
  public static Pod disrupted(Pod pod) {
    pod.setStatus(requireNonNullElse(pod.getStatus(), new PodStatus()));
    pod.getStatus()
        .getConditions()
        .add(new PodConditionBuilder().withType("DisruptionTarget").withStatus("True").build());
    return pod;
  }

  /**
   * The action of the first rule that the pod would match. It never ran, so it has no exit codes.
   */
  private static String failureAction(JobSpec spec, Pod pod) {
    List<PodCondition> conditions =
        pod.getStatus() == null ? List.of() : list(pod.getStatus().getConditions());
    List<PodFailurePolicyRule> rules =
        spec.getPodFailurePolicy() == null
            ? List.of()
            : list(spec.getPodFailurePolicy().getRules());
    for (PodFailurePolicyRule rule : rules) {
      for (var pattern : list(rule.getOnPodConditions())) {
        String status = requireNonNullElse(pattern.getStatus(), "True");
        if (conditions.stream()
            .anyMatch(c -> c.getType().equals(pattern.getType()) && status.equals(c.getStatus()))) {
          return rule.getAction();
        }
      }
    }
    return "Count";
  }

  private static boolean isLive(JsonObject controller, Owner owner) {
    JsonObject metadata = controller.getJsonObject("metadata");
    return owner.uid().equals(metadata.getString("uid"))
        && !metadata.containsKey("deletionTimestamp");
  }

  private static int count(@Nullable Integer number) {
    return number == null ? 0 : number;
  }
}
