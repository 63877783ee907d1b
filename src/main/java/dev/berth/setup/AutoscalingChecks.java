package dev.berth.setup;

import dev.berth.api.AutoscalingNames;
import dev.berth.config.Settings;
import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.cluster.Autoscaler;
import dev.berth.kube.client.ApiPaths;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.client.Call;
import dev.berth.kube.json.Fields;
import dev.berth.kube.json.Trees;
import dev.berth.kube.manifests.Document;
import dev.berth.kube.scaling.NodeMarks;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Whether Berth is set up for the autoscaler that the cluster has. */
record AutoscalingChecks(Api api, Settings settings) {
  private static final String CHECK = "autoscaling";
  private static final ApiType NODE_POOL =
      new ApiType("karpenter.sh", "v1", "NodePool", "nodepools", false);

  static boolean isPlaceholder(Document pod) {
    return Trees.at(pod.json(), "metadata", "labels", AutoscalingNames.PLACEHOLDER) != null;
  }

  static boolean isMarked(Document node) {
    return NodeMarks.patch(node.json(), null, false).isPresent();
  }

  List<Finding> findings() {
    Autoscaler provider = settings.autoscaling().provider();
    List<Autoscaler> found = Stream.of(Autoscaler.values()).filter(this::isInstalled).toList();
    List<Finding> findings = new ArrayList<>();
    if (!found.isEmpty() && (provider == null || !found.contains(provider))) {
      findings.add(
          Finding.warning(
              CHECK,
              "this cluster has %s, which %s"
                  .formatted(
                      found.get(0).label(),
                      provider == null
                          ? "adds no node for a pod that Berth holds back, and may remove one with a claim"
                          : "is not autoscaling.provider"),
              "set autoscaling.provider to " + found.get(0).label()));
    }
    if (provider == null) {
      warn(
          findings,
          names(api.list(ApiType.of(ObjectKind.NODE), AutoscalingChecks::isMarked)),
          "these nodes still have Berth's marks for an autoscaler: ",
          "remove the annotation %s, the one that it names, and the label %s"
              .formatted(AutoscalingNames.KEPT, Autoscaler.CLOSED_LABEL));
      return findings;
    }
    if (!settings.observes()
        && !Rights.allowed(
            api.send(
                Rights.review(Rights.ACCOUNT, new Rights.Right("", "", "nodes", "", "patch"))))) {
      findings.add(
          Finding.error(
              CHECK,
              "Berth's account may not patch nodes, so it cannot keep those with claims from being removed",
              "upgrade the chart with settings.autoscaling.provider set, which grants that"));
    }
    warn(
        findings,
        names(api.list(ApiType.of(ObjectKind.NODE), node -> allowsRemoval(node, provider))),
        "Berth cannot keep these nodes, whose annotation "
            + provider.keepAnnotation()
            + " is there and is not true: ",
        "remove that annotation");
    warn(
        findings,
        names(
            provider == Autoscaler.KARPENTER
                ? api.list(NODE_POOL, AutoscalingChecks::consolidatesBusyNodes)
                : List.of()),
        "Karpenter overlooks Berth's pins and held GPUs when it moves the pods of these NodePools: ",
        "set spec.disruption.consolidationPolicy to WhenEmpty on those that have GPUs");
    warn(
        findings,
        names(
            api.list(
                ApiType.of(ObjectKind.POD), settings.reservation().namespace(), this::isOverdue)),
        "no node has come for these placeholders within autoscaling.timeout: ",
        "see the autoscaler's reasons with kubectl describe pod -n "
            + settings.reservation().namespace());
    return findings.isEmpty()
        ? List.of(
            Finding.ok(CHECK, "Berth asks " + provider.label() + " for nodes, and can keep them"))
        : findings;
  }

  private boolean isInstalled(Autoscaler autoscaler) {
    if (autoscaler == Autoscaler.KARPENTER) {
      return api.get(ApiType.CRD, new Key("", NODE_POOL.crdName())).isPresent();
    }
    Call list =
        Call.getMetadata(ApiPaths.collection("v1", "", "configmaps"))
            .with("fieldSelector", "metadata.name=cluster-autoscaler-status");
    return !Trees.items(api.send(list).orFail("list configmaps").json().getValue("items"))
        .isEmpty();
  }

  private static boolean allowsRemoval(Document node, Autoscaler provider) {
    return Trees.at(node.json(), "metadata", "annotations", provider.keepAnnotation())
            instanceof String value
        && !value.equals("true");
  }

  private static boolean consolidatesBusyNodes(Document pool) {
    return !Trees.string(pool.json(), "spec", "disruption", "consolidationPolicy")
            .equals("WhenEmpty")
        && !Trees.string(pool.json(), "spec", "disruption", "consolidateAfter").equals("Never");
  }

  private boolean isOverdue(Document pod) {
    return isPlaceholder(pod)
        && Fields.time(
                Trees.string(pod.json(), "metadata", "annotations", AutoscalingNames.ASKED_AT))
            .plus(settings.autoscaling().timeout())
            .isBefore(Instant.now());
  }

  private static List<String> names(List<Document> objects) {
    return objects.stream().map(each -> each.key().name()).toList();
  }

  private static void warn(List<Finding> findings, List<String> names, String lead, String fix) {
    if (!names.isEmpty()) {
      findings.add(Finding.warning(CHECK, lead + Finding.some(names), fix));
    }
  }
}
