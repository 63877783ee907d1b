package dev.berth.testing;

import static dev.berth.testing.PromisesSnapshot.annotation;
import static dev.berth.testing.PromisesSnapshot.isGated;
import static dev.berth.testing.PromisesSnapshot.name;
import static dev.berth.testing.PromisesSnapshot.nodeOf;

import dev.berth.api.Names;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.Pod;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** A gang is released whole or not at all, into its recorded slots, and leaves nothing behind. */
final class PromisesOfGangs {
  /** What a pod may wait for while others of its gang run: these are about the pod alone. */
  private static final Set<String> OWN_REASONS =
      Set.of(
          "GangChanged",
          "SlotInUse",
          "HostFailed",
          "OtherGates",
          "VolumeNotReady",
          "WriteFailed",
          "Releasing",
          "ReleaseRefused",
          "Budget");

  private PromisesOfGangs() {}

  static Stream<String> partlyReleased(PromisesSnapshot cluster) {
    return cluster.ofKind("GPUGang").stream()
        .flatMap(
            gang -> {
              List<Pod> members = members(cluster, gang);
              return members.stream().noneMatch(PromisesOfGangs::runs)
                  ? Stream.empty()
                  : members.stream()
                      .filter(
                          pod -> isGated(pod) && pod.getMetadata().getDeletionTimestamp() == null)
                      .filter(pod -> !hasOwnReason(pod))
                      .map(pod -> "gang " + name(gang) + " runs without pod " + name(pod));
            });
  }

  static Stream<String> outsideTheirSlots(PromisesSnapshot cluster) {
    List<String> broken = new ArrayList<>();
    for (GenericKubernetesResource gang : cluster.ofKind("GPUGang")) {
      Map<String, Integer> room = new HashMap<>();
      List<Map<String, Map<String, List<Map<String, Object>>>>> sets =
          gang.get("status", "podSets");
      Stream.ofNullable(sets)
          .flatMap(List::stream)
          .flatMap(set -> set.get("topologyAssignment").get("domains").stream())
          .forEach(
              each ->
                  room.merge((String) each.get("nodeName"), (int) each.get("count"), Integer::sum));
      for (Pod pod : members(cluster, gang)) {
        // One that is not bound may be pinned to a host that has failed since.
        if (runs(pod)
            && pod.getSpec().getNodeName() != null
            && cluster.node(nodeOf(pod).orElseThrow()).isPresent()
            && room.merge(pod.getSpec().getNodeName(), -1, Integer::sum) < 0) {
          broken.add("pod " + name(pod) + " is in no slot of gang " + name(gang));
        }
      }
    }
    return broken.stream();
  }

  static Stream<String> leftOver(PromisesSnapshot cluster) {
    return cluster.ofKind("GPUGang").stream()
        .filter(gang -> gang.get("spec", "owner") == null && members(cluster, gang).isEmpty())
        .map(gang -> "gang " + name(gang) + " has no pods");
  }

  /** Those of a plain gang, or of an owner that controls its pods itself. */
  private static List<Pod> members(PromisesSnapshot cluster, GenericKubernetesResource gang) {
    String owner = gang.get("spec", "owner", "uid");
    return cluster.livePods().stream()
        .filter(pod -> pod.getMetadata().getNamespace().equals(gang.getMetadata().getNamespace()))
        .filter(pod -> isMember(pod, gang.getMetadata().getName(), owner))
        .toList();
  }

  /** A released pod stays in the gang that it was released for, whatever its labels say now. */
  private static boolean isMember(Pod pod, String gang, String owner) {
    Optional<JsonObject> released = annotation(pod, Names.RELEASED_FOR).map(JsonObject::new);
    if (released.isPresent()) {
      JsonObject marks = released.get().getJsonObject("gang", new JsonObject());
      return owner == null
          ? gang.equals(marks.getString("name"))
          : owner.equals(marks.getString("controller"));
    }
    return owner == null
        ? gang.equals(pod.getMetadata().getLabels().get("berth.dev/gang"))
        : pod.hasOwnerReferenceFor(owner);
  }

  private static boolean runs(Pod pod) {
    return annotation(pod, Names.NODE).isPresent()
        && pod.getMetadata().getDeletionTimestamp() == null;
  }

  private static boolean hasOwnReason(Pod pod) {
    return pod.getStatus().getConditions().stream()
        .anyMatch(
            c ->
                c.getType().equals(Names.WAITING)
                    && (OWN_REASONS.contains(c.getReason())
                        || c.getMessage().contains("; HostFailed: ")
                        || c.getMessage().contains("it needs a new slot in its gang")));
  }
}
