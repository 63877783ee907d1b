package dev.berth.testing;

import static dev.berth.testing.PromisesSnapshot.annotation;
import static dev.berth.testing.PromisesSnapshot.name;

import dev.berth.api.Names;
import dev.berth.kube.json.Trees;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.vertx.core.json.JsonArray;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A pinned pod gets its DRA devices, and is charged for each claim that it has. */
final class PromisesOfDevices {
  private PromisesOfDevices() {}

  static Stream<String> pinnedAndNotAllocated(PromisesSnapshot cluster) {
    return cluster.livePods().stream()
        .filter(
            pod ->
                annotation(pod, Names.NODE)
                    .flatMap(cluster::node)
                    .filter(PromisesOfDevices::hasDra)
                    .isPresent())
        .filter(pod -> pod.getSpec().getNodeName() == null && !pod.isMarkedForDeletion())
        .map(pod -> "pod " + name(pod) + " is pinned to a node with DRA devices, and not bound");
  }

  static Stream<String> allocatedTwice(PromisesSnapshot cluster) {
    Set<String> taken = new HashSet<>();
    return cluster.ofKind("ResourceClaim").stream()
        .flatMap(PromisesOfDevices::results)
        .filter(result -> result.get("shareID") == null && result.get("adminAccess") == null)
        .map(result -> result.get("driver") + "/" + result.get("pool") + "/" + result.get("device"))
        .filter(device -> !taken.add(device))
        .map(device -> "device " + device + " is allocated twice");
  }

  static Stream<String> allocatedAndNotCharged(PromisesSnapshot cluster) {
    Map<String, Pod> released =
        cluster.livePods().stream()
            .filter(pod -> annotation(pod, Names.CHARGE).isPresent())
            .collect(Collectors.toMap(pod -> pod.getMetadata().getUid(), pod -> pod));
    return cluster.ofKind("ResourceClaim").stream()
        .filter(
            claim -> annotation(claim, "resource.kubernetes.io/extended-resource-claim").isEmpty())
        .filter(
            claim ->
                results(claim)
                    .anyMatch(
                        result ->
                            Dra.DRIVER.equals(result.get("driver"))
                                && result.get("adminAccess") == null))
        .flatMap(
            claim ->
                Trees.items(claim.get("status", "reservedFor")).stream()
                    .flatMap(user -> Stream.ofNullable(released.get(Trees.string(user, "uid"))))
                    .filter(
                        pod ->
                            new JsonArray(annotation(pod, Names.CHARGE).orElseThrow())
                                .stream()
                                    .noneMatch(
                                        entry ->
                                            Trees.at(entry, "amount") != null
                                                && claim
                                                    .getMetadata()
                                                    .getUid()
                                                    .equals(Trees.at(entry, "claim"))))
                    .map(
                        pod ->
                            "pod "
                                + name(pod)
                                + " has the GPUs of claim "
                                + name(claim)
                                + " for nothing"));
  }

  static boolean hasDra(Node node) {
    return node.getMetadata().getLabels().containsKey(Dra.NODE_LABEL);
  }

  private static Stream<Map<?, ?>> results(GenericKubernetesResource claim) {
    return Trees.items(claim.get("status", "allocation", "devices", "results")).stream()
        .map(Trees::fields);
  }
}
