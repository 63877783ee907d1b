package dev.berth.pods;

import dev.berth.api.Names;
import dev.berth.testing.TestNode;
import dev.berth.testing.TestPod;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Seeded nodes, storage and pods that use every rule of the scheduler's filters. */
final class RandomCluster {
  static final int NODES = 10;
  static final String DEVICE = "example.io/nic";

  private static final int CLAIMS = 24;
  private static final String ZONE = "topology.kubernetes.io/zone";

  private final Random random;

  /** Starts the name of each object that is in no namespace. */
  private final String id;

  RandomCluster(long seed, String id) {
    this.random = new Random(seed * 0x9E3779B97F4A7C15L);
    this.id = id;
  }

  /** No kubelet serves it, so that its pods keep the status that they are given. */
  TestNode node(int i) {
    TestNode node =
        TestNode.node(nodeName(i), 0)
            .labelled(Names.SIMULATED, "false")
            .labelled("gen", Integer.toString(random.nextInt(4)))
            .has("cpu", Integer.toString(4 + random.nextInt(10)))
            .has("memory", (8 + random.nextInt(24)) + "Gi")
            .has("ephemeral-storage", (1 + random.nextInt(9)) + "Gi")
            .has("pods", Integer.toString(3 + random.nextInt(12)))
            .has(DEVICE, Integer.toString(random.nextInt(4)));
    node = oneIn(8) ? node : node.labelled(ZONE, "z" + random.nextInt(3));
    node = oneIn(12) ? node.cordoned() : node;
    return oneIn(5)
        ? node.with(
            "spec: {taints: [{key: t%d, value: v%d, effect: %s}]}"
                .formatted(
                    random.nextInt(2),
                    random.nextInt(2),
                    any("NoSchedule", "NoSchedule", "PreferNoSchedule")))
        : node;
  }

  /**
   * Classes of local disks, of zonal disks and of disks whose driver reports its capacity, with
   * claims and volumes of each.
   */
  List<String> storage() {
    List<String> objects = new ArrayList<>();
    String storageClass =
        "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: %s-%s}, provisioner: %s, volumeBindingMode: %s, allowedTopologies: [%s]}";
    objects.add(
        storageClass.formatted(
            id, "local", "kubernetes.io/no-provisioner", "WaitForFirstConsumer", ""));
    objects.add(
        storageClass.formatted(
            id,
            "zonal",
            id + ".zonal.io",
            "WaitForFirstConsumer",
            "{matchLabelExpressions: [{key: %s, values: [z0, z1]}]}".formatted(ZONE)));
    objects.add(storageClass.formatted(id, "sized", id + ".sized.io", "WaitForFirstConsumer", ""));
    objects.add(storageClass.formatted(id, "eager", id + ".zonal.io", "Immediate", ""));
    objects.add(
        "{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: %s.sized.io}, spec: {storageCapacity: true}}"
            .formatted(id));
    objects.add(
        "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: %s}, handler: h, overhead: {podFixed: {cpu: 1500m, memory: 1Gi}}}"
            .formatted(id));
    for (int i = 0; i < NODES; i++) {
      objects.add(
          "{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: %s}, spec: {drivers: [{name: %s.zonal.io, nodeID: n%s}]}}"
              .formatted(
                  nodeName(i),
                  id,
                  oneIn(4) ? "" : ", allocatable: {count: %d}".formatted(1 + random.nextInt(2))));
      objects.add(
          "{apiVersion: storage.k8s.io/v1, kind: CSIStorageCapacity, metadata: {name: c%d}, storageClassName: %s-sized, nodeTopology: {matchLabels: {%s: %s}}, %s: %dGi}"
              .formatted(
                  i,
                  id,
                  Names.HOSTNAME,
                  nodeName(i),
                  any("capacity", "capacity: 99Gi, maximumVolumeSize"),
                  random.nextInt(5)));
    }
    for (int i = 0; i < 16; i++) {
      objects.add(
          volume(
              "free" + i,
              "local",
              "fast: '%b'".formatted(oneIn(2)),
              "local: {path: /d}, volumeMode: %s, %s"
                  .formatted(oneIn(8) ? "Block" : "Filesystem", reach(Names.HOSTNAME, anyNode())),
              any("ReadWriteOnce", "ReadWriteOnce, ReadWriteMany")));
    }
    for (int i = 0; i < CLAIMS; i++) {
      objects.addAll(claim(i));
    }
    return objects;
  }

  /** Even claims are bound. */
  private List<String> claim(int i) {
    String claim =
        "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: c%d}, spec: {storageClassName: %s-%s, accessModes: [%s], resources: {requests: {storage: %dGi}}, %s}}";
    if (i % 2 == 1) {
      String kind = oneIn(12) ? "eager" : any("local", "local", "zonal", "sized");
      return List.of(
          claim.formatted(
              i,
              id,
              kind,
              oneIn(5) ? "ReadWriteMany" : "ReadWriteOnce",
              1 + random.nextInt(3),
              kind.equals("local") && oneIn(3) ? "selector: {matchLabels: {fast: 'true'}}" : ""));
    }
    String access = oneIn(5) ? "ReadWriteOncePod" : "ReadWriteOnce";
    String source = "csi: {driver: %s.zonal.io, volumeHandle: h%d}".formatted(id, i);
    List<String> objects =
        new ArrayList<>(
            List.of(
                volume(
                    "bound" + i,
                    "zonal",
                    oneIn(3)
                        ? "%s: %s"
                            .formatted(
                                any(ZONE, "failure-domain.beta.kubernetes.io/zone"),
                                any("z0", "z1__z2"))
                        : "",
                    oneIn(3) ? source + ", " + reach(ZONE, "z" + random.nextInt(3)) : source,
                    access),
                claim.formatted(
                    i, id, "zonal", access, 1, "volumeName: %s-bound%d".formatted(id, i))));
    if (oneIn(3)) {
      objects.add(
          "{apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, metadata: {name: %s-%d}, spec: {attacher: %1$s.zonal.io, nodeName: %3$s, source: {persistentVolumeName: %1$s-bound%2$d}}}"
              .formatted(id, i, anyNode()));
    }
    return objects;
  }

  /** A pod that is on a node already. */
  TestPod resident(String name) {
    TestPod pod = sized(name).on(anyNode());
    pod = oneIn(6) ? pod.spec("affinity: {podAntiAffinity: %s}".formatted(terms())) : pod;
    return oneIn(2)
        ? pod.spec(
            "volumes: [{name: v, persistentVolumeClaim: {claimName: c%d}}]"
                .formatted(2 * random.nextInt(CLAIMS / 2)))
        : pod;
  }

  /** The status of a resident: finished, or in the middle of a resize, or neither. */
  String status() {
    String resized =
        "containerStatuses: [{name: main, image: x, imageID: x, ready: true, restartCount: 0, resources: {requests: {cpu: %dm}}, allocatedResources: {cpu: %dm}}]"
            .formatted(100 + random.nextInt(3000), 100 + random.nextInt(3000));
    return any(
        "phase: Succeeded",
        resized,
        resized
            + ", conditions: [{type: PodResizePending, status: 'True', reason: %s}]"
                .formatted(any("Infeasible", "Deferred")),
        "",
        "",
        "");
  }

  boolean oneIn(int chances) {
    return random.nextInt(chances) == 0;
  }

  TestPod candidate(String name) {
    TestPod pod = sized(name).spec("schedulerName: " + JudgingScheduler.NAME);
    for (int rules = random.nextInt(4); rules > 0; rules--) {
      pod.spec(rule());
    }
    return pod;
  }

  private TestPod sized(String name) {
    TestPod pod =
        TestPod.pod(name)
            .labelled("app", "a" + random.nextInt(4))
            .labelled("track", "t" + random.nextInt(2));
    if (oneIn(5)) {
      pod.spec(
          "containers: [{name: main, image: x, resources: {}, ports: [{containerPort: 80, hostPort: 80, protocol: %s, hostIP: '%s'}]}]"
              .formatted(any("TCP", "UDP"), any("", "0.0.0.0", "10.0.0.1", "10.0.0.2")));
    }
    pod.limit("cpu", (100 + random.nextInt(2500)) + "m")
        .limit("memory", (1 + random.nextInt(6)) + "Gi");
    return switch (random.nextInt(10)) {
      case 0 -> pod.limit(DEVICE, Integer.toString(random.nextInt(3)));
      case 1 -> pod.limit("ephemeral-storage", (1 + random.nextInt(4)) + "Gi");
      case 2 -> pod.spec("runtimeClassName: " + id);
      case 3 -> pod.spec("resources: {requests: {cpu: %d}}".formatted(3 + random.nextInt(3)));
      case 4, 5 ->
          pod.spec(
              "initContainers: [%s]"
                  .formatted(
                      IntStream.range(0, 1 + random.nextInt(3))
                          .mapToObj(
                              i ->
                                  "{name: i%d, image: x, %s resources: {requests: {cpu: %d}}}"
                                      .formatted(
                                          i,
                                          any(
                                              "",
                                              "restartPolicy: Always, ports: [{containerPort: 9%d, hostPort: 9%<d}],"
                                                  .formatted(i),
                                              "ports: [{containerPort: 9%d, hostPort: 9%<d}],"
                                                  .formatted(i)),
                                          random.nextInt(4)))
                          .collect(Collectors.joining(", "))));
      default -> pod;
    };
  }

  private String rule() {
    return switch (random.nextInt(10)) {
      case 0 -> "nodeSelector: {%s: z%d}".formatted(ZONE, random.nextInt(3));
      case 1 ->
          "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: gen, operator: %s, values: ['%d']}]}, %s]}}}"
              .formatted(
                  any("In", "NotIn", "Gt", "Lt"),
                  random.nextInt(4),
                  any(
                      "{}",
                      "{matchFields: [{key: metadata.name, operator: In, values: [%s]}]}"
                          .formatted(anyNode()),
                      "{matchExpressions: [{key: %s, operator: DoesNotExist}]}".formatted(ZONE)));
      case 2 ->
          "tolerations: [%s]"
              .formatted(
                  any(
                      "{operator: Exists}",
                      "{key: t0, operator: Exists}",
                      "{key: t1, value: v0}",
                      "{key: t0, value: v1, effect: NoExecute}",
                      "{key: node.kubernetes.io/unschedulable, operator: Exists}"));
      case 3 -> "affinity: {podAffinity: %s}".formatted(terms());
      case 4 -> "affinity: {podAntiAffinity: %s}".formatted(terms());
      case 5, 6 ->
          "topologySpreadConstraints: [%s]"
              .formatted(
                  Stream.of(ZONE, Names.HOSTNAME)
                      .filter(key -> !oneIn(3))
                      .map(
                          key ->
                              "{maxSkew: %d, minDomains: %d, topologyKey: %s, whenUnsatisfiable: DoNotSchedule, nodeAffinityPolicy: %s, nodeTaintsPolicy: %s, %s}"
                                  .formatted(
                                      1 + random.nextInt(2),
                                      oneIn(4) ? 4 : 1,
                                      key,
                                      any("Honor", "Ignore"),
                                      any("Honor", "Ignore"),
                                      pods()))
                      .collect(Collectors.joining(", ")));
      default ->
          "volumes: [%s]"
              .formatted(
                  IntStream.range(0, 1 + random.nextInt(3))
                      .map(i -> random.nextInt(CLAIMS + 1))
                      .distinct()
                      .mapToObj(
                          i -> "{name: v%d, persistentVolumeClaim: {claimName: c%<d}}".formatted(i))
                      .collect(Collectors.joining(", ")));
    };
  }

  private String terms() {
    return "{requiredDuringSchedulingIgnoredDuringExecution: [%s]}"
        .formatted(
            IntStream.range(0, oneIn(4) ? 2 : 1)
                .mapToObj(
                    i ->
                        "{topologyKey: %s, %s%s}"
                            .formatted(
                                any(ZONE, Names.HOSTNAME, Names.HOSTNAME),
                                pods(),
                                any(
                                    "",
                                    "",
                                    "",
                                    ", namespaceSelector: {}",
                                    ", namespaces: [default]")))
                .collect(Collectors.joining(", ")));
  }

  private String pods() {
    String app = "labelSelector: {matchLabels: {app: a%d}}".formatted(random.nextInt(5));
    return any(
        app,
        app,
        app,
        app + ", matchLabelKeys: [track]",
        "labelSelector: {matchExpressions: [{key: app, operator: NotIn, values: [a0, a1, a2]}]}");
  }

  private String volume(
      String name, String storageClass, String labels, String more, String access) {
    return "{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s-%s, labels: {%s}}, spec: {storageClassName: %1$s-%4$s, capacity: {storage: %5$dGi}, accessModes: [%6$s], %7$s}}"
        .formatted(id, name, labels, storageClass, 1 + random.nextInt(4), access, more);
  }

  private static String reach(String key, String value) {
    return "nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: %s, operator: In, values: [%s]}]}]}}"
        .formatted(key, value);
  }

  private String nodeName(int i) {
    return id + "-n" + i;
  }

  private String anyNode() {
    return nodeName(random.nextInt(NODES));
  }

  private String any(String... choices) {
    return choices[random.nextInt(choices.length)];
  }
}
