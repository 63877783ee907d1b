package dev.berth.core.scheduler;

import dev.berth.api.GangNames;
import dev.berth.testing.Custom;
import dev.berth.testing.TestPod;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;

/**
 * Plays the controllers of a history's Deployments and StatefulSets, which roll out, grow and
 * shrink.
 */
final class AppControllers {
  private static final String HASH = "pod-template-hash";
  private static final List<String> KINDS = List.of("Deployment", "StatefulSet");

  private final World world;
  private final Store store;
  private final Random random;
  private int names;

  AppControllers(World world, Random random) {
    this.world = world;
    this.random = random;
    store = world.store;
  }

  /**
   * Makes a workload, or changes its template or its size. A StatefulSet is a gang, which may be
   * elastic or have local disks.
   */
  void edit() {
    int number = random.nextInt(3);
    String name = "w" + number;
    boolean gang = number > 0;
    int version = random.nextInt(3);
    String annotations =
        !gang ? "{}" : number == 1 ? GangWorld.IN_RACK : "{berth.dev/min-members: '1'}";
    GenericKubernetesResource before = store.custom.get(KINDS.get(gang ? 1 : 0), name);
    int replicas =
        before != null && random.nextBoolean()
            ? before.<Integer>get("spec", "replicas")
            : 1 + random.nextInt(3);
    store.custom.put(
        Custom.of(
                "{apiVersion: apps/v1, kind: %s, metadata: {name: %s}, spec: {replicas: %d, volumeClaimTemplates: [%s], template: {metadata: {labels: {%s: v%d}, annotations: %s}, spec: {containers: [{name: main, resources: {limits: {cpu: %d, nvidia.com/gpu: %d}}}]}}}}"
                    .formatted(
                        KINDS.get(gang ? 1 : 0),
                        name,
                        replicas,
                        number == 2
                            ? "{metadata: {name: d}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: '1'}}}}"
                            : "",
                        HASH,
                        version,
                        annotations,
                        version,
                        gang && version == 2 ? 2 : 1))
            .build());
    if (before == null && number == 2) {
      store.put(TestStorage.localClass());
      IntStream.range(0, 3)
          .forEach(i -> store.put(TestStorage.disk("local" + i, 1, "node" + random.nextInt(3))));
    }
  }

  /** One step of each controller. */
  void reconcile() {
    for (String kind : KINDS) {
      for (String name : store.custom.names(kind)) {
        GenericKubernetesResource owner = store.custom.get(kind, name);
        List<Pod> own =
            store.pods.values().stream()
                .filter(pod -> pod.getMetadata().getName().startsWith(name + "-"))
                .toList();
        own.stream()
            .filter(pod -> !staying(pod) && random.nextBoolean())
            .forEach(pod -> store.deletePod(pod.getMetadata().getName()));
        reconcile(owner, own.stream().filter(AppControllers::staying).toList());
      }
    }
  }

  void deleteAll() {
    KINDS.forEach(
        kind -> store.custom.names(kind).forEach(name -> store.custom.delete(kind, name)));
  }

  /** A Deployment surges by one pod. A StatefulSet replaces one at a time. */
  private void reconcile(GenericKubernetesResource owner, List<Pod> staying) {
    int replicas = owner.<Integer>get("spec", "replicas");
    String name = owner.getMetadata().getName();
    String hash = owner.get("spec", "template", "metadata", "labels", HASH);
    List<Pod> old =
        staying.stream()
            .filter(pod -> !hash.equals(pod.getMetadata().getLabels().get(HASH)))
            .toList();
    boolean allRun =
        staying.stream()
            .allMatch(pod -> old.contains(pod) || world.pin(pod.getMetadata().getName()) != null);
    if (owner.getKind().equals("Deployment")) {
      if (staying.size() - old.size() < replicas && staying.size() <= replicas) {
        world.add(ofDeployment(owner, name + "-" + names++));
      } else if (staying.size() > replicas && (allRun || old.isEmpty())) {
        end(old.isEmpty() ? staying.get(0) : old.get(0));
      }
      return;
    }
    staying.stream()
        .filter(
            pod ->
                Integer.parseInt(pod.getMetadata().getName().substring(name.length() + 1))
                    >= replicas)
        .forEach(this::end);
    if (allRun && !old.isEmpty() && staying.size() == replicas) {
      end(old.get(old.size() - 1));
    }
    IntStream.range(0, replicas)
        .filter(index -> !store.pods.containsKey(name + "-" + index))
        .forEach(index -> world.add(ofStatefulSet(owner, index)));
  }

  static TestPod ofDeployment(GenericKubernetesResource owner, String name) {
    TestPod pod = GangWorld.from(owner, owner.get("spec", "template"), name);
    OwnerReference replicaSet = pod.build().getMetadata().getOwnerReferences().get(0);
    replicaSet.setKind("ReplicaSet");
    replicaSet.setName(
        replicaSet.getName() + "-" + pod.build().getMetadata().getLabels().get(HASH));
    replicaSet.setUid(replicaSet.getName());
    return pod;
  }

  private TestPod ofStatefulSet(GenericKubernetesResource owner, int index) {
    String name = owner.getMetadata().getName() + "-" + index;
    TestPod pod =
        GangWorld.from(owner, owner.get("spec", "template"), name)
            .labelled(GangNames.STATEFUL_SET_INDEX, Integer.toString(index));
    if (owner.<List<?>>get("spec", "volumeClaimTemplates").isEmpty()) {
      return pod;
    }
    store.put(TestStorage.unbound("d-" + name, "local", 1));
    return TestStorage.mounting(pod, "d-" + name);
  }

  private void end(Pod pod) {
    store.edit(
        pod.getMetadata().getName(),
        stored -> stored.getMetadata().setDeletionTimestamp(store.stamp()));
  }

  private static boolean staying(Pod pod) {
    return pod.getMetadata().getDeletionTimestamp() == null
        && !pod.getStatus().getPhase().equals("Failed");
  }
}
