package dev.berth.setup;

import dev.berth.config.ReservationSettings;
import dev.berth.config.Settings;
import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.cluster.ClusterPolicyFact;
import dev.berth.core.model.cluster.DeviceInjection;
import dev.berth.core.model.pod.PodSeen;
import dev.berth.kube.calls.Webhooks;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.convert.ClusterPolicies;
import dev.berth.kube.json.Trees;
import dev.berth.kube.manifests.DocumentFacts;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Whether sharers and their reservation pods can start, and can be drained. */
record SharingChecks(Api api, Settings settings) {
  private static final ApiType RUNTIME_CLASS =
      new ApiType("node.k8s.io", "v1", "RuntimeClass", "runtimeclasses", false);
  private static final ApiType ACCOUNT =
      new ApiType("", "v1", "ServiceAccount", "serviceaccounts", true);
  private static final String EVICTION_WEBHOOK = "evictions.berth.dev";

  List<Finding> findings() {
    Optional<DeviceInjection> operator =
        api.list(ClusterPolicies.TYPE, each -> true).stream()
            .map(each -> (ClusterPolicyFact) DocumentFacts.fact(each))
            .min(ClusterPolicyFact.OLDEST_FIRST)
            .map(ClusterPolicyFact::injection);
    DeviceInjection injection = settings.sharing().injection(operator.orElse(DeviceInjection.NONE));
    ReservationSettings reservation = settings.reservation();
    List<Finding> found = new ArrayList<>(List.of(naming(operator, injection)));
    found.addAll(runtimeClass("sharing.runtimeClassName", injection.runtimeClass()));
    found.addAll(runtimeClass("reservation.runtimeClassName", reservation.runtimeClassName()));
    if (!settings.observes()) {
      found.addAll(
          needed(
              ACCOUNT,
              new Key(reservation.namespace(), reservation.serviceAccount()),
              "upgrade the chart with --set createReservationAccount=true"));
      found.addAll(
          needed(
              DocumentFacts.PRIORITY_CLASS,
              new Key("", reservation.priorityClassName()),
              Shipped.INSTALL));
      found.add(drains());
    }
    return found;
  }

  private static Finding naming(Optional<DeviceInjection> operator, DeviceInjection used) {
    if (operator.filter(DeviceInjection::cdi).isPresent() && !used.cdi() && !used.nri()) {
      return Finding.error(
          "gpu-names",
          "the GPU Operator uses CDI and sharing.cdi is false, so no sharer starts",
          "set sharing.cdi to auto");
    }
    String how =
        used.nri()
            ? "in an annotation for NVIDIA's NRI plugin"
            : used.cdi() ? "by its CDI name" : "by its UUID";
    return Finding.ok(
        "gpu-names",
        "a sharer is given its GPU "
            + how
            + (operator.isEmpty() ? "; there is no GPU Operator to follow" : ""));
  }

  private List<Finding> runtimeClass(String key, String name) {
    if (name.isEmpty()) {
      return List.of();
    }
    return List.of(
        api.get(RUNTIME_CLASS, new Key("", name)).isPresent()
            ? Finding.ok("runtime-class", "the RuntimeClass " + name + " exists")
            : Finding.error(
                "runtime-class",
                "there is no RuntimeClass " + name + ", so no pod can share a GPU",
                "install NVIDIA's GPU Operator. Only if NVIDIA's runtime is the nodes' default, set "
                    + key
                    + " to \"\", and check with berth doctor --trial"));
  }

  private List<Finding> needed(ApiType type, Key key, String fix) {
    return key.name().isEmpty() || api.get(type, key).isPresent()
        ? List.of()
        : List.of(
            Finding.error(
                "reservations",
                "reservation pods need the %s %s, which does not exist"
                    .formatted(type.kind(), key.name()),
                fix));
  }

  private Finding drains() {
    boolean guarded =
        api.get(Webhooks.VALIDATING, Webhooks.CONFIGURATION_KEY).stream()
            .flatMap(found -> Trees.items(found.getValue("webhooks")).stream())
            .anyMatch(hook -> Trees.string(hook, "name").equals(EVICTION_WEBHOOK));
    if (!guarded) {
      return Finding.warning(
          "drains",
          "the webhook "
              + EVICTION_WEBHOOK
              + " is missing, so a drain can end sharers whatever their disruption budgets",
          Shipped.INSTALL);
    }
    List<String> bare =
        api
            .list(ApiType.of(ObjectKind.POD), settings.reservation().namespace(), pod -> true)
            .stream()
            .map(pod -> ((PodSeen) DocumentFacts.fact(pod)).pod())
            .filter(
                pod ->
                    !pod.sharing().groups().isEmpty()
                        && !pod.finished()
                        && pod.controller() == null)
            .map(pod -> pod.ref().name())
            .toList();
    return bare.isEmpty()
        ? Finding.ok(
            "drains", "a drain or a driver upgrade evicts sharers within their disruption budgets")
        : Finding.warning(
            "drains",
            "a drain or a driver upgrade stops at reservation pods with no controller: "
                + Finding.some(bare),
            "Berth's leader gives them one; if this lasts, see its log");
  }
}
