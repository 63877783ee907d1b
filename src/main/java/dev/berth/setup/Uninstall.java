package dev.berth.setup;

import dev.berth.api.Names;
import dev.berth.config.Settings;
import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.claim.ClaimFact;
import dev.berth.core.model.cluster.ClassFact;
import dev.berth.core.model.pod.PodSeen;
import dev.berth.kube.calls.Leases;
import dev.berth.kube.calls.Webhooks;
import dev.berth.kube.client.ApiException;
import dev.berth.kube.client.ApiPaths;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.Reply;
import dev.berth.kube.client.Transport;
import dev.berth.kube.json.Trees;
import dev.berth.kube.manifests.Document;
import dev.berth.kube.manifests.DocumentFacts;
import dev.berth.kube.reports.QuotaJson;
import dev.berth.kube.scaling.NodeMarks;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * Takes Berth out of the way of every pod and object. It can be run again, and deletes nothing of a
 * user's.
 */
public final class Uninstall {
  private static final ApiType DEPLOYMENT =
      new ApiType("apps", "v1", "Deployment", "deployments", true);

  /** A removed webhook or policy, and a leader that has been stopped, each linger for a moment. */
  private static final int ROUNDS = 20;

  private static final Executor AFTER_A_PAUSE =
      CompletableFuture.delayedExecutor(500, TimeUnit.MILLISECONDS);

  private record Step(String what, Call call) {}

  private final Api api;
  private final Settings settings;
  private final boolean dryRun;
  private final Consumer<String> report;
  private final Set<String> stuckSharers = new TreeSet<>();

  /** The report hears of each change, once it is made. */
  public Uninstall(
      Transport transport, Settings settings, boolean dryRun, Consumer<String> report) {
    api = new Api(transport);
    this.settings = settings;
    this.dryRun = dryRun;
    this.report = report;
  }

  /**
   * Returns what is left for the user to know.
   *
   * @throws ApiException if something could not be changed
   */
  public List<String> run() {
    // First, so that no pod is gated and no finalizer added behind this one's back.
    List<String> failures = carryOut(Stream.concat(admission(), controller()).toList());
    if (failures.isEmpty()) {
      failures = removeMarks();
    }
    if (!failures.isEmpty()) {
      throw new ApiException(
          "could not " + Finding.some(failures) + "; it is safe to run this again");
    }
    return notes();
  }

  private List<String> removeMarks() {
    List<String> failures = carryOut(marks());
    for (int round = 0; round < ROUNDS && !dryRun; round++) {
      CompletableFuture.runAsync(() -> {}, AFTER_A_PAUSE).join();
      List<Step> left = marks();
      if (left.isEmpty()) {
        return List.of();
      }
      failures = carryOut(left);
      failures =
          failures.isEmpty()
              ? List.of("keep Berth's marks off; stop every replica first")
              : failures;
    }
    return failures;
  }

  private Stream<Step> admission() {
    Shipped shipped = new Shipped();
    return Stream.of(Webhooks.MUTATING, Webhooks.VALIDATING, Shipped.BINDING, Shipped.POLICY)
        .flatMap(
            type ->
                shipped
                    .keys(type, true)
                    .filter(key -> api.get(type, key).isPresent())
                    .map(
                        key ->
                            new Step(
                                "delete " + type.kind() + " " + key.name(),
                                Call.deleteNow(type.path(key), null))));
  }

  /** Taking the Lease stops a leader wherever it runs. */
  private Stream<Step> controller() {
    Key lease = settings.election().lease();
    Key deployment = new Key(Names.NAMESPACE, "berth");
    return Stream.concat(
        api
            .get(Leases.TYPE, lease)
            .filter(
                found -> !Trees.string(found, "spec", "holderIdentity").equals(Leases.UNINSTALLED))
            .stream()
            .map(
                found ->
                    new Step(
                        "take the Lease " + lease + ", so that no replica writes",
                        Leases.uninstall(lease))),
        api
            .get(DEPLOYMENT, deployment)
            .filter(found -> Trees.integer(Trees.at(found, "spec", "replicas")).orElse(1) > 0)
            .stream()
            .map(
                found ->
                    new Step(
                        "scale Deployment " + deployment + " to 0",
                        Call.mergePatch(
                            DEPLOYMENT.path(deployment),
                            JsonObject.of("spec", JsonObject.of("replicas", 0))))));
  }

  private List<Step> marks() {
    List<Step> steps = new ArrayList<>();
    api.list(ApiType.of(ObjectKind.POD), pod -> isGated(pod) || saysItWaits(pod))
        .forEach(pod -> steps.addAll(free(pod)));
    Map.of(ObjectKind.CLAIM, ClaimFact.FINALIZER, ObjectKind.CLASS, ClassFact.FINALIZER)
        .forEach(
            (kind, finalizer) -> {
              for (Document each :
                  api.list(ApiType.of(kind), object -> finalizers(object).contains(finalizer))) {
                JsonObject metadata =
                    JsonObject.of(
                        "resourceVersion",
                        each.metadata().getString("resourceVersion"),
                        "finalizers",
                        finalizers(each).stream()
                            .filter(other -> !other.equals(finalizer))
                            .toList());
                steps.add(
                    new Step(
                        "remove the finalizer of " + kind.noun() + " " + each.key(),
                        Call.mergePatch(
                            ApiPaths.of(kind, each.key()), JsonObject.of("metadata", metadata))));
              }
            });
    for (Document each :
        api.list(
            ApiType.of(ObjectKind.POD),
            settings.reservation().namespace(),
            AutoscalingChecks::isPlaceholder)) {
      steps.add(
          new Step(
              "delete placeholder " + each.key(), Call.deleteNow(ApiPaths.pod(each.key()), null)));
    }
    for (Document each : api.list(ApiType.of(ObjectKind.NODE), AutoscalingChecks::isMarked)) {
      steps.add(
          new Step(
              "remove Berth's marks for the autoscaler from node " + each.key().name(),
              Call.mergePatch(
                  ApiPaths.of(ObjectKind.NODE, each.key()),
                  NodeMarks.patch(each.json(), null, false).orElseThrow())));
    }
    // A later installation would go on with them.
    for (Document each : api.list(ApiType.of(ObjectKind.PREEMPTION), any -> true)) {
      steps.add(
          new Step(
              "delete GPUPreemption " + each.key(),
              Call.deleteNow(ApiPaths.of(ObjectKind.PREEMPTION, each.key()), null)));
    }
    // Nothing would keep them true. The GPUUsages stay, since bills are made from them.
    for (Document each : api.list(QuotaJson.TYPE, any -> true)) {
      steps.add(
          new Step(
              "delete GPUQuota " + each.key(),
              Call.deleteNow(QuotaJson.TYPE.path(each.key()), null)));
    }
    return steps;
  }

  private List<Step> free(Document pod) {
    String path = ApiPaths.pod(pod.key());
    JsonObject metadata = JsonObject.of("uid", pod.metadata().getString("uid"));
    List<Step> steps = new ArrayList<>();
    if (saysItWaits(pod)) {
      steps.add(
          new Step(
              "remove the Waiting condition of pod " + pod.key(),
              Call.strategicPatch(
                  path + "/status",
                  JsonObject.of(
                      "metadata",
                      metadata,
                      "status",
                      JsonObject.of(
                          "conditions",
                          JsonArray.of(
                              JsonObject.of("type", Names.WAITING, "$patch", "delete")))))));
    }
    if (isGated(pod)) {
      steps.add(
          new Step(
              "remove the gate of pod " + pod.key(),
              Call.strategicPatch(
                  path,
                  JsonObject.of(
                      "metadata",
                      metadata,
                      "spec",
                      JsonObject.of(
                          "schedulingGates",
                          JsonArray.of(JsonObject.of("name", Names.GATE, "$patch", "delete")))))));
      if (DocumentFacts.fact(pod) instanceof PodSeen seen
          && seen.pod().scheduling().isNative()
          && seen.pod().demand().share() != null) {
        stuckSharers.add(pod.key().toString());
      }
    }
    return steps;
  }

  /** Returns what failed. */
  private List<String> carryOut(List<Step> steps) {
    List<String> failures = new ArrayList<>();
    for (Step step : steps) {
      Reply reply = dryRun ? null : api.send(step.call());
      if (reply == null || reply.ok()) {
        report.accept(step.what());
      } else if (!reply.notFound()) {
        failures.add(step.what() + ": " + reply.message());
      }
    }
    return failures;
  }

  private List<String> notes() {
    List<String> notes = new ArrayList<>();
    if (!stuckSharers.isEmpty()) {
      notes.add(
          "Pods that waited for a share of a GPU cannot start without Berth. Delete them: "
              + String.join(", ", stuckSharers));
    }
    String namespace = settings.reservation().namespace();
    int reserved =
        api.list(
                ApiType.of(ObjectKind.POD), namespace, pod -> !AutoscalingChecks.isPlaceholder(pod))
            .size();
    if (reserved > 0) {
      notes.add(
          "Keep the namespace %s until the pods that share GPUs have ended: its reservation pods (%d) keep those GPUs from being given out again. Nothing guards them against a drain any more."
              .formatted(namespace, reserved));
    }
    notes.add(
        "To remove the rest, see \"Uninstall\" in docs/guides/operator/operations.md. To go back, install Berth again and restart it.");
    return notes;
  }

  static boolean isGated(Document pod) {
    return Trees.items(Trees.at(pod.json(), "spec", "schedulingGates")).stream()
        .anyMatch(gate -> Trees.string(gate, "name").equals(Names.GATE));
  }

  private static boolean saysItWaits(Document pod) {
    return Trees.items(Trees.at(pod.json(), "status", "conditions")).stream()
        .anyMatch(each -> Trees.string(each, "type").equals(Names.WAITING));
  }

  private static List<?> finalizers(Document object) {
    return Trees.items(object.metadata().getValue("finalizers"));
  }
}
