package dev.berth.setup;

import dev.berth.core.model.ObjectKind;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.json.Trees;
import dev.berth.kube.manifests.Document;
import java.util.List;
import java.util.stream.Stream;

/**
 * OpenShift admits a pod again when its spec changes, with the rights of whoever changes it and of
 * the pod's own account. So a pod that only its creator's rights let in cannot be released.
 */
record SecurityContextConstraints(Api api) {
  private static final ApiType TYPE =
      new ApiType(
          "security.openshift.io",
          "v1",
          "SecurityContextConstraints",
          "securitycontextconstraints",
          false);

  /** KubeVirt's controller makes launcher pods under it, whose own accounts may not use it. */
  private static final String LAUNCHERS = "kubevirt-controller";

  private record Use(String constraint, String namespace, String account) {}

  /** Nothing on other platforms. */
  List<Finding> findings() {
    List<Document> all = api.list(TYPE, each -> true);
    if (all.isEmpty()) {
      return List.of();
    }
    Stream<Use> launchers =
        all.stream()
            .filter(each -> each.key().name().equals(LAUNCHERS))
            .map(each -> new Use(LAUNCHERS, "", ""));
    Stream<Use> waiting =
        api.list(ApiType.of(ObjectKind.POD), Uninstall::isGated).stream()
            .map(
                pod ->
                    new Use(
                        Trees.string(pod.metadata(), "annotations", "openshift.io/scc"),
                        pod.key().namespace(),
                        Trees.string(pod.json(), "spec", "serviceAccountName")))
            .filter(use -> !use.constraint().isEmpty());
    List<String> missing =
        Stream.concat(launchers, waiting)
            .distinct()
            .filter(use -> !allowed(use))
            .map(Use::constraint)
            .distinct()
            .toList();
    return List.of(
        missing.isEmpty()
            ? Finding.ok(
                "scc", "Berth may use the SecurityContextConstraints of the pods that wait")
            : Finding.error(
                "scc",
                "Berth cannot release pods that run under " + Finding.some(missing),
                "upgrade the chart with --set 'securityContextConstraints={"
                    + String.join(",", missing)
                    + "}'"));
  }

  private boolean allowed(Use use) {
    Rights.Right right =
        new Rights.Right(use.namespace(), TYPE.group(), TYPE.plural(), use.constraint(), "use");
    return Rights.allowed(api.send(Rights.review(Rights.ACCOUNT, right)))
        || (!use.account().isEmpty()
            && Rights.allowed(
                api.send(
                    Rights.review(
                        "system:serviceaccount:" + use.namespace() + ":" + use.account(), right))));
  }
}
