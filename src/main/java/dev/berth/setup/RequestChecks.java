package dev.berth.setup;

import dev.berth.config.Settings;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.gang.OwnerFact;
import dev.berth.core.model.pod.PodSeen;
import dev.berth.core.pods.IgnoredRequests;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.convert.PodFacts;
import dev.berth.kube.kinds.OwnerFacts;
import dev.berth.kube.manifests.AsIf;
import dev.berth.kube.manifests.DocumentFacts;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Whether pods or their owners ask for something that has no effect. */
record RequestChecks(Api api, Settings settings) {
  List<Finding> findings() {
    List<String> names = new ArrayList<>();
    // No pod is kept, since there may be very many.
    api.list(
        ApiType.of(ObjectKind.POD),
        each -> {
          PodSeen seen =
              PodFacts.seen(
                  AsIf.stockScheduled(DocumentFacts.as(each.json(), Pod.class), settings));
          if (!seen.pod().finished() && !IgnoredRequests.of(seen, settings.rules()).isEmpty()) {
            names.add(each.key().toString());
          }
          return false;
        });
    Stream<Finding> ofPods =
        Stream.of(
            names.isEmpty()
                ? Finding.ok("requests", "no pod asks for something that has no effect")
                : Finding.warning(
                    "requests",
                    "these pods ask for something that has no effect: " + Finding.some(names),
                    "berth why pod/NAME says what, and how to correct it"));
    return Stream.concat(ofPods, ofOwners().stream()).toList();
  }

  private Optional<Finding> ofOwners() {
    List<String> found = new ArrayList<>();
    for (ApiType type :
        Stream.concat(OwnerFacts.BUILT_IN.stream(), OwnerFacts.CUSTOM.stream()).toList()) {
      api.list(
          type,
          each -> {
            OwnerFact owner =
                OwnerFacts.of(DocumentFacts.as(each.json(), GenericKubernetesResource.class), type);
            if (owner.ended() == null && !owner.misplaced().isEmpty()) {
              found.add(type.kind() + " " + each.key());
            }
            return false;
          });
    }
    return found.isEmpty()
        ? Optional.empty()
        : Optional.of(
            Finding.warning(
                "requests",
                "these workloads have a request on themselves, where it has no effect: "
                    + Finding.some(found),
                "move it to the pod template; their RequestIgnored Events say which"));
  }
}
