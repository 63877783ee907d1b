package dev.berth.setup;

import dev.berth.config.Settings;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.pod.PodSeen;
import dev.berth.core.pods.IgnoredRequests;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.convert.PodFacts;
import dev.berth.kube.manifests.AsIf;
import dev.berth.kube.manifests.DocumentFacts;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.ArrayList;
import java.util.List;

/** Whether pods ask for something that has no effect. */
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
    return List.of(
        names.isEmpty()
            ? Finding.ok("requests", "no pod asks for something that has no effect")
            : Finding.warning(
                "requests",
                "these pods ask for something that has no effect: " + Finding.some(names),
                "berth why pod/NAME says what, and how to correct it"));
  }
}
