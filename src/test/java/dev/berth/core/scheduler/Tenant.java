package dev.berth.core.scheduler;

import static dev.berth.core.scheduler.CustomStore.CLAIM;
import static dev.berth.core.scheduler.CustomStore.VMI;
import static dev.berth.testing.TestPod.pod;

import dev.berth.api.Names;
import dev.berth.kube.convert.PodSharing;
import dev.berth.testing.Custom;
import dev.berth.testing.TenantEdits;
import dev.berth.testing.TestPod;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.stream.Stream;

/**
 * Does at random whatever the role edit allows: it edits, relabels, orphans, copies and deletes.
 */
final class Tenant {
  private static final String JOB = "Job";

  private final World world;
  private final Store store;
  private final CustomStore custom;
  private final Random random;
  private int names;

  Tenant(World world, Random random) {
    this.world = world;
    this.random = random;
    store = world.store;
    custom = store.custom;
  }

  void step() {
    Optional<Pod> pod =
        pick(
            store.pods.values().stream()
                .filter(each -> !each.getMetadata().getNamespace().equals(World.RESERVATIONS))
                .toList());
    Optional<Pod> released =
        pick(
            store.pods.values().stream()
                .filter(each -> each.getMetadata().getAnnotations().containsKey(Names.CHARGE))
                .toList());
    Optional<Pod> target = random.nextInt(3) == 0 ? pod : released;
    switch (random.nextInt(12)) {
      case 0, 1, 2, 3 ->
          target.ifPresent(
              each ->
                  store.edit(
                      name(each),
                      edited -> TenantEdits.any(edited.getMetadata(), owners(edited), random)));
      case 4, 5 -> target.ifPresent(this::copy);
      case 6 -> pod.ifPresent(each -> store.deletePod(name(each)));
      case 7 ->
          pick(Stream.of(VMI, JOB, CLAIM)
                  .flatMap(kind -> custom.names(kind).stream().map(name -> custom.get(kind, name)))
                  .toList())
              .ifPresent(this::delete);
      case 8 -> writeJob();
      case 9, 10 -> pick(custom.names(JOB)).ifPresent(name -> addToJob(custom.get(JOB, name)));
      default ->
          pick(custom.names(CLAIM))
              .ifPresent(
                  name ->
                      custom.edit(
                          CLAIM,
                          name,
                          claim ->
                              claim
                                  .getMetadata()
                                  .setOwnerReferences(
                                      new ArrayList<>(
                                          pick(custom.names(VMI))
                                              .map(vmi -> Custom.controlledBy(custom.get(VMI, vmi)))
                                              .stream()
                                              .toList()))));
    }
  }

  void deleteJobs() {
    custom.names(JOB).forEach(name -> delete(custom.get(JOB, name)));
  }

  /** Plays the garbage collector for GPUGangs. Pods are orphaned. */
  void collectGarbage() {
    for (String name : custom.names(CustomStore.GANG)) {
      if (custom.get(CustomStore.GANG, name).getMetadata().getOwnerReferences().stream()
          .anyMatch(
              owner ->
                  custom.objects.values().stream()
                      .noneMatch(object -> object.getMetadata().getUid().equals(owner.getUid())))) {
        custom.delete(CustomStore.GANG, name);
      }
    }
  }

  private void delete(GenericKubernetesResource object) {
    custom.delete(object.getKind(), object.getMetadata().getName());
    collectGarbage();
  }

  private List<OwnerReference> owners(Pod pod) {
    return Stream.of(VMI, JOB)
        .flatMap(kind -> custom.names(kind).stream().map(name -> custom.get(kind, name)))
        .filter(
            owner -> owner.getMetadata().getNamespace().equals(pod.getMetadata().getNamespace()))
        .map(Custom::controlledBy)
        .toList();
  }

  /** The webhook takes Berth's marks off the copy. */
  private void copy(Pod original) {
    ObjectMeta from = original.getMetadata();
    TestPod copy = pod("copy" + names++).in(from.getNamespace());
    from.getLabels().entrySet().stream()
        .filter(label -> !PodSharing.isGroupLabel(label.getKey()))
        .forEach(label -> copy.labelled(label.getKey(), label.getValue()));
    from.getAnnotations().forEach(copy::annotated);
    Pod pod = copy.build();
    pod.getMetadata()
        .getAnnotations()
        .keySet()
        .removeAll(
            List.of(Names.NODE, Names.CHARGE, Names.RELEASED_FOR, Names.RELEASED_AT, Names.HOLD));
    pod.getMetadata().getOwnerReferences().addAll(from.getOwnerReferences());
    pod.getSpec().setContainers(original.getSpec().getContainers());
    store.admit(pod);
  }

  /** Makes a Job, or resizes, suspends or resumes one. */
  private void writeJob() {
    int number = random.nextInt(3);
    custom.put(
        Custom.of(
                "{apiVersion: batch/v1, kind: Job, metadata: {name: job%d}, spec: {parallelism: %d, suspend: %b, template: %s}}"
                    .formatted(
                        number,
                        1 + random.nextInt(3),
                        random.nextInt(4) == 0,
                        GangWorld.template(GangWorld.IN_RACK, 1 + number % 2)))
            .in(number == 0 ? "other" : "team")
            .build());
  }

  /** Nothing makes a pod that names a Job as its owner look like the Job's template. */
  private void addToJob(GenericKubernetesResource job) {
    TestPod pod = pod("member" + names++).in(job.getMetadata().getNamespace()).requiring("rack");
    pod =
        random.nextInt(4) == 0
            ? pod.fraction("0." + (1 + random.nextInt(9)))
            : pod.gpus(1 + random.nextInt(2));
    pod.build().getMetadata().getOwnerReferences().add(Custom.controlledBy(job));
    world.add(pod);
  }

  private static String name(Pod pod) {
    return pod.getMetadata().getName();
  }

  private <T> Optional<T> pick(List<T> items) {
    return items.isEmpty()
        ? Optional.empty()
        : Optional.of(items.get(random.nextInt(items.size())));
  }
}
