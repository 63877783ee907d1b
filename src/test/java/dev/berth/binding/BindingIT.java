package dev.berth.binding;

import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.entry;

import dev.berth.api.KaiNames;
import dev.berth.api.Names;
import dev.berth.sandbox.Knobs;
import dev.berth.testing.Fault;
import dev.berth.testing.FaultProxy;
import dev.berth.testing.Jar;
import dev.berth.testing.TestCluster;
import dev.berth.testing.Yaml;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import io.fabric8.kubernetes.client.dsl.Resource;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class BindingIT extends KaiCluster {
  @Test
  void eachKindOfRequestEndsWithTheMarksThatKaisBinderLeaves() {
    cluster
        .add(node("node-a", 4).gpuMemory(16384))
        .start("sharing.hamiCore=true", "reservation.timeout=10m");
    cluster.add(
        pod("gpu-reservation-node-a-x7k2p")
            .in(TestCluster.RESERVATIONS)
            .on("node-a")
            .gpus(1)
            .labelled(KaiNames.GROUP, "old"));
    schedule(
        kaiPod("whole").gpus(1),
        regular("node-a") + ", predictedNUMAZones: [{zone: node-0, amount: {cpu: '2'}}]");
    schedule(sharer("half", "0.5"), shared("node-a", "0.50", "g1"));
    schedule(sharer("both", "0.25").devices(2), shared("node-a", "0.25", "old, g1"));
    Stream.of("whole", "half", "both").forEach(name -> awaitPhase(name, "Succeeded"));

    Pod whole = cluster.awaitRunning("whole");
    assertThat(whole.getMetadata().getAnnotations())
        .containsEntry("received-resource-type", "Regular")
        .containsEntry(
            "kai.scheduler/numa-placement-predicted",
            "[{\"zone\":\"node-0\",\"amount\":{\"cpu\":\"2\"}}]");
    assertThat(podBound(whole)).isEqualTo("True / Bound / Pod bound successfully to node node-a");
    assertThat(cluster.events("whole")).containsExactly("Bound");
    assertThat(cluster.proxy().calls())
        .as("its annotations ride on the Binding")
        .noneMatch(call -> call.path().endsWith("/pods/whole") && call.body().contains("Regular"));

    Map<String, String> gpus =
        cluster.reservations().stream()
            .collect(
                Collectors.toMap(
                    pod -> pod.getMetadata().getName(),
                    pod -> pod.getMetadata().getAnnotations().get(KaiNames.GPU_ID)));
    assertThat(gpus)
        .containsOnlyKeys("gpu-reservation-79a9de7e68ba7e9a", "gpu-reservation-node-a-x7k2p");
    String g1 = gpus.get("gpu-reservation-79a9de7e68ba7e9a");
    Pod half = cluster.awaitRunning("half");
    assertThat(half.getMetadata().getLabels()).containsOnly(entry("runai-gpu-group", "g1"));
    assertThat(half.getMetadata().getAnnotations())
        .containsEntry("received-resource-type", "Fraction");
    assertThat(cluster.mapOf(half))
        .isEqualTo(
            Map.of(
                "NVIDIA_VISIBLE_DEVICES",
                g1,
                "GPU_PORTION",
                "0.50",
                "RUNAI_NUM_OF_GPUS",
                "0.50",
                "CUDA_DEVICE_MEMORY_LIMIT",
                "8192m"));
    Pod both = cluster.awaitRunning("both");
    assertThat(both.getMetadata().getLabels())
        .containsOnly(entry("runai-gpu-group/g1", "g1"), entry("runai-gpu-group/old", "old"));
    assertThat(cluster.mapOf(both))
        .containsEntry(
            "NVIDIA_VISIBLE_DEVICES", gpus.get("gpu-reservation-node-a-x7k2p") + "," + g1);
    cluster.awaitSettled();
    assertThat(
            cluster.kubectl(
                "label",
                "--dry-run=server",
                "--overwrite",
                "namespace",
                TestCluster.RESERVATIONS,
                "pod-security.kubernetes.io/enforce=restricted"))
        .as("the pods that are not restricted")
        .contains("gpu-reservation-node-a-x7k2p:")
        .doesNotContain("other pod");

    // Another binder's reservation is spared only until it has had a sharer.
    cluster.deletePods(0);
    eventually(() -> assertThat(cluster.reservations()).isEmpty());
  }

  @Test
  void manyRequestsAtOnceMakeOneReservationForEachGroupOfFive() {
    int nodes = Integer.getInteger("binding.nodes", 2);
    IntStream.range(0, nodes).forEach(i -> cluster.add(node("n" + i, 10)));
    cluster.start();
    List<Integer> numbers = IntStream.range(0, 50 * nodes).boxed().toList();
    cluster.addAtOnce(numbers.stream().map(i -> sharer("p" + i, "0.2")).toList());
    eventually(
        () ->
            assertThat(cluster.pods())
                .allMatch(pod -> pod.getSpec().getSchedulingGates().isEmpty()));
    cluster.stop();
    TestCluster.atOnce(
        numbers,
        i -> request("p" + i, null, shared("n" + i % nodes, "0.20", "g" + i % (10 * nodes))));
    cluster.start();
    eventually(
        () ->
            assertThat(cluster.proxy().calls())
                .filteredOn(call -> call.path().contains("/bindrequests/") && call.status() == 200)
                .hasSameSizeAs(numbers));
    assertThat(requests().list().getItems())
        .allMatch(request -> "Succeeded".equals(request.get("status", "phase")));
    cluster.awaitSettled();
    assertThat(cluster.reservationsMade()).isEqualTo(10L * nodes);
  }

  @Test
  void whicheverWriteFailsThePodEndsBoundAndCompleteOrUnboundWithNothingLeft() {
    cluster
        .add(node("a", 16).gpuMemory(16384))
        .start("sharing.hamiCore=true", "binder.retryDelay=100ms");
    Map<String, String> writes = new LinkedHashMap<>();
    writes.put("reserve", "POST .*/pods");
    writes.put("map", "POST .*/configmaps");
    writes.put("limit", "PATCH .*/configmaps/.*");
    writes.put("label", "PATCH .*/pods/[^/]*Fraction");
    writes.put("binding", "POST .*/binding.*");
    writes.put("condition", "PATCH .*/pods/.*/status");
    writes.put("event", "POST .*/events");
    writes.put("status", "PATCH .*/bindrequests/.*");
    List<String> failed = new ArrayList<>();
    writes.forEach(
        (write, pattern) -> {
          for (Fault fault : List.of(Fault.status(403), Fault.loseReply())) {
            String name = write + (fault instanceof Fault.Status ? "-refused" : "-lost");
            AtomicBoolean struck = new AtomicBoolean();
            Predicate<FaultProxy.Call> match =
                call -> {
                  String type = call.body().contains("received-resource-type") ? "Fraction" : "";
                  boolean matches = (call.method() + " " + call.path() + type).matches(pattern);
                  struck.compareAndSet(false, matches);
                  return matches;
                };
            cluster.proxy().on(match, fault, 1);
            schedule(sharer(name, "0.5"), shared("a", "0.50", name));
            eventually(
                () ->
                    assertThat(requests().withName(name).get().<String>get("status", "phase"))
                        .isNotNull());
            assertThat(struck).as(name).isTrue();
            Pod pod = cluster.podNamed(name).get();
            if (pod.getSpec().getNodeName() == null) {
              failed.add(name);
              assertThat(awaitPhase(name, "Failed")).contains("403");
              assertThat(podBound(pod))
                  .startsWith(
                      "False / BindingError / Failed to bind pod "
                          + cluster.namespace()
                          + "/"
                          + name
                          + " to node a: ");
              assertThat(pod.getMetadata().getLabels()).isEmpty();
              assertThat(maps()).noneMatch(map -> map.startsWith(name));
            } else {
              awaitPhase(name, "Succeeded");
              assertThat(cluster.mapOf(cluster.awaitRunning(name))).hasSize(4);
            }
          }
        });
    assertThat(failed)
        .containsExactly(
            "reserve-refused", "map-refused", "limit-refused", "label-refused", "binding-refused");
    cluster.awaitSettled();
  }

  @Test
  void aRequestThatCannotBeCarriedOutGetsItsOutcomeAndDelaysNoOther() {
    cluster
        .add(node("a", 2), node("mute", 1).annotated(Knobs.RESERVATIONS, "silent"))
        .start("reservation.timeout=10m");
    schedule(sharer("waits", "0.5"), shared("mute", "0.50", "slow"));
    schedule(sharer("groupless", "0.5"), shared("a", "0.50", ""));
    request("podless", null, regular("a"));
    schedule(kaiPod("nodeless"), regular("gone") + ", backoffLimit: 2");
    schedule(kaiPod("bound").on("a"), regular("mute"));
    cluster.add(kaiPod("again"));
    // A second owner keeps the request from being collected.
    requests()
        .resource(
            Yaml.as(
                Yaml.json(
                    "{apiVersion: scheduling.run.ai/v1alpha2, kind: BindRequest, spec: {podName: again, %s}, metadata: {name: again, ownerReferences: [{apiVersion: v1, kind: Pod, name: again, uid: earlier}, {apiVersion: v1, kind: Node, name: a, uid: %s}], finalizers: []}}"
                        .formatted(
                            regular("a"),
                            cluster.admin().nodes().withName("a").get().getMetadata().getUid())),
                GenericKubernetesResource.class))
        .create();
    schedule(sharer("fine", "0.5"), shared("a", "0.50", "g"));

    cluster.awaitRunning("fine");
    assertThat(awaitPhase("podless", "Failed")).contains("does not exist");
    assertThat(awaitPhase("again", "Failed")).contains("was made again");
    assertThat(cluster.podNamed("again").get().getSpec().getNodeName()).isNull();
    awaitPhase("bound", "Succeeded");
    eventually(() -> assertThat(requests().withName("groupless").get()).isNull());
    assertThat(podBound(cluster.podNamed("groupless").get())).isEmpty();
    eventually(
        () ->
            assertThat(requests().withName("nodeless").get().<Object>get("status"))
                .isEqualTo(
                    Map.of(
                        "phase",
                        "Failed",
                        "failedAttempts",
                        2,
                        "reason",
                        "node gone does not exist")));

    cluster
        .add(pod("native").gpus(1).spec("nodeSelector: {kubernetes.io/hostname: mute}"))
        .awaitWaiting("native", "NodeAffinity");
    requests().withName("waits").delete();
    assertThat(cluster.awaitNode("native")).isEqualTo("mute");
  }

  @Test
  void berthStandsBackWhileAnotherBinderHoldsKaisLease() {
    cluster.add(node("a", 1));
    String lease =
        "{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: %s}, spec: {holderIdentity: kai, leaseDurationSeconds: 3600, renewTime: '%s'}}";
    cluster
        .create(
            lease.formatted(
                KaiNames.LEASE,
                Instant.now().truncatedTo(ChronoUnit.SECONDS).toString().replace("Z", ".000000Z")))
        .start();
    schedule(kaiPod("p").gpus(1), regular("a"));
    // Berth has seen the request once it counts the pod on its node.
    eventually(() -> assertThat(cluster.get("/metrics")).contains("berth_bind_requests_open 1.0"));
    cluster.add(pod("native").gpus(1)).awaitWaiting("native", "Capacity");
    assertThat(cluster.proxy().calls()).noneMatch(call -> call.path().endsWith("/binding"));
    cluster.admin().leases().inNamespace(cluster.namespace()).withName(KaiNames.LEASE).delete();
    cluster.awaitRunning("p");
  }

  @Test
  void theBinderAloneTakesKaisFlagsLeaseAndPortsAndReadsNothingOfBerths(@TempDir Path dir)
      throws IOException {
    cluster.add(node("a", 1)).start().add(sharer("p", "0.5"));
    eventually(
        () -> assertThat(cluster.podNamed("p").get().getSpec().getSchedulingGates()).isEmpty());
    cluster.stop();
    int earlier = cluster.proxy().calls().size();
    String flags =
        "kai-binder --kubeconfig %s --leader-elect --metrics-bind-address 127.0.0.1:0 --health-probe-bind-address=0 --qps 50"
            + " --resource-reservation-pod-image kai/resourcereservation:v1 --feature-gates=DynamicResourceAllocation=true"
            + " --plugins {\"gpusharing\":{\"arguments\":{\"cdiEnabled\":\"true\"}}}";
    Resource<Lease> lease =
        cluster.admin().leases().inNamespace(Names.NAMESPACE).withName(KaiNames.LEASE);
    try (Jar binder =
        Jar.run(dir, List.of(flags.formatted(cluster.proxy().kubeconfig()).split(" ")))
            .awaitOutput("Ready")) {
      request("p", null, shared("a", "0.50", "g"));
      assertThat(cluster.mapOf(cluster.awaitRunning("p")).get(KaiNames.VISIBLE_DEVICES))
          .startsWith("k8s.device-plugin.nvidia.com/gpu=GPU-");
      assertThat(cluster.reservations().get(0).getSpec().getContainers().get(0).getCommand())
          .isEmpty();
      assertThat(lease.get().getSpec().getHolderIdentity()).isNotEmpty();
      assertThat(binder.output()).doesNotContain("WARN", "ERROR");
    }
    assertThat(lease.get().getSpec().getHolderIdentity()).isNullOrEmpty();
    assertThat(cluster.proxy().calls().stream().skip(earlier))
        .noneMatch(
            call ->
                call.path()
                    .matches(
                        ".*(berth.dev|apiextensions|admissionregistration|/batch/|/apps/|/namespaces$).*"));
  }
}
