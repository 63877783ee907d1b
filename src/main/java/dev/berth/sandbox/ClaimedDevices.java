package dev.berth.sandbox;

import static java.util.Objects.requireNonNullElse;

import dev.berth.kube.json.Fields;
import dev.berth.kube.json.Trees;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Reads the DRA devices of a bound pod, as its kubelet does before it starts the pod. */
record ClaimedDevices(KubernetesClient client) {
  private static final String API = "/apis/resource.k8s.io/v1";

  /**
   * Their uuids, or else their names. Nothing until every claim is allocated and reserved for the
   * pod.
   */
  Optional<List<String>> of(Pod pod) {
    List<String> ids = new ArrayList<>();
    for (String name : claims(pod)) {
      Object status =
          name.isEmpty()
              ? null
              : Trees.at(
                  read(
                      "/namespaces/%s/resourceclaims/%s"
                          .formatted(pod.getMetadata().getNamespace(), name)),
                  "status");
      if (Trees.items(Trees.at(status, "reservedFor")).stream()
          .noneMatch(user -> Trees.string(user, "uid").equals(pod.getMetadata().getUid()))) {
        return Optional.empty();
      }
      Trees.items(Trees.at(status, "allocation", "devices", "results"))
          .forEach(result -> ids.add(id(pod.getSpec().getNodeName(), result)));
    }
    return Optional.of(ids);
  }

  /** The extended resources that the scheduler has met with a claim, and no device plugin gives. */
  static Set<String> resources(Pod pod) {
    return Stream.ofNullable(pod.getStatus().getExtendedResourceClaimStatus())
        .flatMap(status -> status.getRequestMappings().stream())
        .map(mapping -> mapping.getResourceName())
        .collect(Collectors.toSet());
  }

  /** The name is empty for one that has yet to be made from its template. */
  private static List<String> claims(Pod pod) {
    return Stream.concat(
            pod.getSpec().getResourceClaims().stream()
                .map(
                    claim ->
                        claim.getResourceClaimName() != null
                            ? claim.getResourceClaimName()
                            : pod.getStatus().getResourceClaimStatuses().stream()
                                .filter(status -> status.getName().equals(claim.getName()))
                                .map(status -> Fields.text(status.getResourceClaimName()))
                                .findAny()
                                .orElse("")),
            Stream.ofNullable(pod.getStatus().getExtendedResourceClaimStatus())
                .map(status -> status.getResourceClaimName()))
        .distinct()
        .toList();
  }

  private String id(String node, Object result) {
    String name = Trees.string(result, "device");
    return Trees.items(
            Trees.at(read("/resourceslices?fieldSelector=spec.nodeName%3D" + node), "items"))
        .stream()
        .map(slice -> Trees.at(slice, "spec"))
        .filter(
            spec ->
                Trees.string(spec, "driver").equals(Trees.string(result, "driver"))
                    && Trees.string(spec, "pool", "name").equals(Trees.string(result, "pool")))
        .flatMap(spec -> Trees.items(Trees.at(spec, "devices")).stream())
        .filter(device -> Trees.string(device, "name").equals(name))
        .map(device -> Trees.string(device, "attributes", "uuid", "string"))
        .filter(uuid -> !uuid.isEmpty())
        .findAny()
        .orElse(name);
  }

  private JsonObject read(String path) {
    return new JsonObject(requireNonNullElse(client.raw(API + path), "{}"));
  }
}
