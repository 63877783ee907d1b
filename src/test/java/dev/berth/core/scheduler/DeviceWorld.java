package dev.berth.core.scheduler;

import static dev.berth.testing.Dra.request;
import static dev.berth.testing.Dra.resourceClaim;
import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.core.model.Resources;
import dev.berth.kube.convert.PodRequests;
import dev.berth.kube.json.Trees;
import dev.berth.testing.Custom;
import dev.berth.testing.Dra;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodResourceClaim;
import io.fabric8.kubernetes.api.model.PodResourceClaimStatus;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A pretend cluster with DRA. It makes and frees claims as Kubernetes does, and allocates requests
 * for a count of devices, by class and by one attribute, with none of Berth's code.
 */
class DeviceWorld extends FairWorld {
  static final String CLAIM = "ResourceClaim";
  private static final String EXTENDED = "resource.kubernetes.io/extended-resource-claim";
  private static final Pattern CONDITION = Pattern.compile(".*]\\.(\\w+) == '(.*)'");

  /** It chooses among the free devices. */
  final Random random = new Random(1);

  DeviceWorld(String... settings) {
    super(Stream.concat(Stream.of(Dra.SETTING), Stream.of(settings)).toList());
    Dra.deviceClasses().forEach(each -> custom.put(each.build()));
  }

  /** Comes to rest, with each claim made and each pinned pod left unallocated. */
  @Override
  void settle() {
    do {
      super.settle();
    } while (makeClaims() || freeClaims());
    world.pass(Duration.ofSeconds(1)).settle();
  }

  /** The same, with each pinned pod allocated and bound. */
  void schedule() {
    settle();
    for (List<Pod> pinned = pinned(); !pinned.isEmpty(); pinned = pinned()) {
      pinned.forEach(this::mustAllocate);
      settle();
    }
  }

  List<Pod> pinned() {
    return world.store.pods.values().stream()
        .filter(
            pod ->
                pod.getSpec().getNodeName() == null
                    && !pod.isMarkedForDeletion()
                    && world.pin(pod.getMetadata().getName()) != null)
        .toList();
  }

  boolean makeClaims() {
    boolean made = false;
    for (Pod pod : List.copyOf(world.store.pods.values())) {
      ObjectMeta meta = pod.getMetadata();
      for (PodResourceClaim entry : pod.getSpec().getResourceClaims()) {
        GenericKubernetesResource template =
            custom.get(
                "ResourceClaimTemplate", String.valueOf(entry.getResourceClaimTemplateName()));
        if (template != null
            && pod.getStatus().getResourceClaimStatuses().stream()
                .noneMatch(each -> each.getName().equals(entry.getName()))) {
          String name = meta.getName() + "-" + entry.getName();
          own(pod, resourceClaim(name).set(template.get("spec", "spec"), "spec"));
          world.store.edit(
              meta.getName(),
              stored ->
                  stored
                      .getStatus()
                      .getResourceClaimStatuses()
                      .add(new PodResourceClaimStatus(entry.getName(), name)));
          made = true;
        } else if (meta.getNamespace().equals(World.RESERVATIONS)
            && custom.get(CLAIM, meta.getName()) == null) {
          own(pod, resourceClaim(meta.getName(), request("gpu", Dra.GPU)));
          made = true;
        }
      }
    }
    return made;
  }

  boolean freeClaims() {
    Set<String> live =
        world.store.pods.values().stream()
            .map(pod -> pod.getMetadata().getUid())
            .collect(Collectors.toSet());
    boolean freed = false;
    for (String name : custom.names(CLAIM)) {
      GenericKubernetesResource claim = custom.get(CLAIM, name);
      if (!claim.getMetadata().getFinalizers().isEmpty()
          && Trees.items(claim.get("status", "reservedFor")).stream()
              .noneMatch(user -> live.contains(Trees.string(user, "uid")))) {
        custom.edit(
            CLAIM,
            name,
            stored -> {
              stored.getMetadata().getFinalizers().clear();
              stored.getAdditionalProperties().remove("status");
            });
        freed = true;
      }
      if (claim.getMetadata().getOwnerReferences().stream()
          .anyMatch(owner -> !live.contains(owner.getUid()))) {
        custom.delete(CLAIM, name);
        freed = true;
      }
    }
    return freed;
  }

  /** Allocates a pinned pod's claims, and binds it. */
  void mustAllocate(Pod pod) {
    assertThat(allocate(pod))
        .as(
            () ->
                pod.getMetadata().getName()
                    + " is allocated; there are "
                    + String.join("; ", describe()))
        .isTrue();
  }

  private List<String> describe() {
    return Stream.concat(
            world.store.pods.values().stream()
                .filter(pod -> world.pin(pod.getMetadata().getName()) != null)
                .map(
                    pod ->
                        "%s to %s, bound to %s, with %s"
                            .formatted(
                                pod.getMetadata().getName(),
                                world.pin(pod.getMetadata().getName()),
                                pod.getSpec().getNodeName(),
                                pod.getSpec().getResourceClaims().stream()
                                    .map(
                                        each ->
                                            requireNonNullElse(
                                                each.getResourceClaimName(),
                                                each.getResourceClaimTemplateName()))
                                    .toList())),
            custom.names(CLAIM).stream()
                .map(
                    name ->
                        name + " " + allocated(claim -> claim.getMetadata().getName().equals(name)))
                .filter(text -> !text.endsWith("[]")))
        .toList();
  }

  private boolean allocate(Pod pod) {
    String name = pod.getMetadata().getName();
    String node = world.pin(name);
    List<String> claims = new ArrayList<>();
    for (PodResourceClaim entry : pod.getSpec().getResourceClaims()) {
      claims.add(requireNonNullElse(entry.getResourceClaimName(), name + "-" + entry.getName()));
    }
    long limit = PodRequests.of(pod).get(Resources.GPU);
    if (limit > 0
        && !world.store.nodes.get(node).getStatus().getAllocatable().containsKey(Resources.GPU)) {
      Custom claim = resourceClaim(name + "-extended", request("gpu", Dra.GPU, "count: " + limit));
      claim.build().getMetadata().getAnnotations().put(EXTENDED, "true");
      own(pod, claim);
      claims.add(name + "-extended");
    }
    boolean fits = claims.stream().allMatch(claim -> allocate(claim, pod, node));
    if (fits) {
      bindPod(name);
    }
    return fits;
  }

  /** The devices that are allocated, as node/name, to claims that pass a test. */
  List<String> allocated(Predicate<GenericKubernetesResource> which) {
    return custom.names(CLAIM).stream()
        .map(name -> custom.get(CLAIM, name))
        .filter(which)
        .flatMap(
            claim -> Trees.items(claim.get("status", "allocation", "devices", "results")).stream())
        .map(result -> Trees.string(result, "pool") + "/" + Trees.string(result, "device"))
        .toList();
  }

  Map<String, String> used(String budget) {
    settle();
    return budgetStatus(budget).used();
  }

  private boolean allocate(String name, Pod pod, String node) {
    GenericKubernetesResource claim = custom.get(CLAIM, name);
    List<Object> results =
        new ArrayList<>(Trees.items(claim.get("status", "allocation", "devices", "results")));
    Set<String> taken = new HashSet<>(allocated(any -> true));
    for (Object request :
        results.isEmpty() ? Trees.items(claim.get("spec", "devices", "requests")) : List.of()) {
      Object exactly = Trees.at(request, "exactly");
      String className = Trees.string(exactly, "deviceClassName");
      String driver = className.equals(Dra.CHANNEL) ? Dra.CHANNEL_DRIVER : Dra.DRIVER;
      List<Object> free =
          new ArrayList<>(
              Trees.items(custom.get("ResourceSlice", node + "-" + driver).get("spec", "devices")));
      free.removeIf(
          device ->
              !className.startsWith(Trees.string(device, "attributes", "type", "string"))
                  || !passes(exactly, device)
                  || taken.contains(node + "/" + Trees.string(device, "name")));
      Collections.shuffle(free, random);
      int count = Trees.integer(Trees.at(exactly, "count")).orElse(1);
      if (free.size() < count) {
        return false;
      }
      for (Object device : free.subList(0, count)) {
        taken.add(node + "/" + Trees.string(device, "name"));
        results.add(Map.of("driver", driver, "pool", node, "device", Trees.string(device, "name")));
      }
    }
    List<Object> users = new ArrayList<>(Trees.items(claim.get("status", "reservedFor")));
    users.add(Map.of("resource", "pods", "uid", pod.getMetadata().getUid()));
    custom.edit(
        CLAIM,
        name,
        stored -> {
          stored
              .getMetadata()
              .setFinalizers(new ArrayList<>(List.of("resource.kubernetes.io/delete-protection")));
          stored.setAdditionalProperty(
              "status",
              Map.of(
                  "reservedFor",
                  users,
                  "allocation",
                  Map.of("devices", Map.of("results", results))));
        });
    return results.stream().allMatch(result -> Trees.string(result, "pool").equals(node));
  }

  private static boolean passes(Object request, Object device) {
    return Trees.items(Trees.at(request, "selectors")).stream()
        .map(each -> CONDITION.matcher(Trees.string(each, "cel", "expression")))
        .allMatch(
            condition ->
                condition.matches()
                    && Trees.string(device, "attributes", condition.group(1), "string")
                        .equals(condition.group(2)));
  }

  private void own(Pod pod, Custom claim) {
    ObjectMeta meta = pod.getMetadata();
    claim
        .in(meta.getNamespace())
        .build()
        .getMetadata()
        .getOwnerReferences()
        .add(new OwnerReference("v1", true, true, "Pod", meta.getName(), meta.getUid()));
    custom.put(claim.build());
  }
}
