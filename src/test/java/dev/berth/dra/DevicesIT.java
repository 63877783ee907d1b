package dev.berth.dra;

import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.Custom.claim;
import static dev.berth.testing.Custom.gpuClass;
import static dev.berth.testing.Dra.GPU;
import static dev.berth.testing.Dra.MIG;
import static dev.berth.testing.Dra.channel;
import static dev.berth.testing.Dra.device;
import static dev.berth.testing.Dra.draClass;
import static dev.berth.testing.Dra.draNode;
import static dev.berth.testing.Dra.fromTemplate;
import static dev.berth.testing.Dra.gpus;
import static dev.berth.testing.Dra.naming;
import static dev.berth.testing.Dra.request;
import static dev.berth.testing.Dra.resourceClaim;
import static dev.berth.testing.Dra.selecting;
import static dev.berth.testing.Dra.slice;
import static dev.berth.testing.Dra.template;
import static dev.berth.testing.Dra.where;
import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.berth.api.KaiNames;
import dev.berth.api.Names;
import dev.berth.core.model.Resources;
import dev.berth.core.model.device.DeviceDemand;
import dev.berth.kube.calls.Webhooks;
import dev.berth.sandbox.Knobs;
import dev.berth.testing.Custom;
import dev.berth.testing.Dra;
import dev.berth.testing.TestCluster;
import dev.berth.testing.TestPod;
import dev.berth.testing.Yaml;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** DRA devices on the real control plane, with the real scheduler allocating them. */
class DevicesIT {
  private static final String ANY = request("gpu", GPU);
  private static final Path UPSTREAM = Path.of("../shared/upstream");

  @RegisterExtension final TestCluster cluster = new TestCluster();

  @AfterEach
  void gateNoClaimsInLaterTests() {
    cluster.deletePods(0);
    eventually(() -> assertThat(cluster.reservations()).isEmpty());
    cluster.stop();
    var webhooks =
        cluster
            .admin()
            .admissionRegistration()
            .v1()
            .mutatingWebhookConfigurations()
            .withName("berth");
    webhooks.edit(
        stored -> {
          stored.getWebhooks().stream()
              .flatMap(hook -> hook.getMatchConditions().stream())
              .forEach(
                  each ->
                      each.setExpression(
                          Webhooks.matching(each.getExpression(), List.of(Resources.GPU))));
          return stored;
        });
    eventually(
        () -> assertThat(cluster.gatesOfADraPod()).isEmpty(), KubernetesClientException.class);
  }

  private void start(String... settings) {
    Dra.deviceClasses().forEach(cluster::add);
    startBerth(settings);
  }

  private void startBerth(String... settings) {
    cluster.start(
        Stream.concat(Stream.of(Dra.SETTING), Stream.of(settings)).toArray(String[]::new));
    cluster.awaitDraGated();
  }

  private static TestPod on(String node, TestPod pod) {
    return pod.spec("nodeSelector: {kubernetes.io/hostname: " + node + "}");
  }

  private void awaitUsed(String amount) {
    eventually(
        () ->
            assertThat(
                    stored("GPUBudget", cluster.namespace()).<String>get("status", "used", "total"))
                .isEqualTo(amount));
  }

  private void awaitFree(String gpuClass, int free) {
    eventually(
        () ->
            assertThat(stored("GPUClass", gpuClass).<Integer>get("status", "free"))
                .isEqualTo(free));
  }

  private GenericKubernetesResource stored(String kind, String name) {
    return Custom.in(cluster.admin(), kind, cluster.namespace()).withName(name).get();
  }

  private long allocations(String namespace) {
    return Custom.in(cluster.admin(), "ResourceClaim", namespace).list().getItems().stream()
        .filter(claim -> claim.get("status", "allocation") != null)
        .count();
  }

  private void delete(String... pods) {
    Stream.of(pods).forEach(name -> cluster.podNamed(name).withGracePeriod(0).delete());
  }

  @Test
  void noTemplateSharedClaimOrExtendedResourceGetsPastABudget() {
    cluster
        .add(draNode("n"))
        .add(
            gpus("n", 2),
            draClass("a100", GPU),
            budget(cluster.namespace()).limit("total", 1),
            template("one", ANY),
            resourceClaim("shared", ANY));
    start();

    cluster.add(fromTemplate("first", "one")).awaitRunning("first");
    cluster.add(
        fromTemplate("second", "one"),
        pod("limit").gpus(1),
        pod("implicit").limit(DeviceDemand.CLASS_RESOURCE + GPU, "1"),
        naming("a", "shared"),
        naming("b", "shared"));
    Stream.of("second", "limit", "implicit", "a", "b")
        .forEach(name -> cluster.awaitWaiting(name, "Budget"));
    assertThat(allocations(cluster.namespace())).isOne();
    assertThatThrownBy(() -> cluster.add(fromTemplate("bound", "one").on("n")))
        .hasMessageContaining("spec.nodeName");
    assertThat(cluster.berth("why", "pod/second", "-n", cluster.namespace()).out())
        .contains("Budget", "first");

    delete("second", "limit", "implicit", "first");
    assertThat(cluster.awaitRunning("a").getMetadata().getAnnotations().get(Knobs.DEVICES))
        .isEqualTo(cluster.awaitRunning("b").getMetadata().getAnnotations().get(Knobs.DEVICES));
    delete("a");
    cluster.add(pod("limit").gpus(1)).awaitWaiting("limit", "Budget");
    awaitUsed("1");

    delete("b");
    assertThat(cluster.awaitRunning("limit").getStatus().getExtendedResourceClaimStatus())
        .isNotNull();
    awaitUsed("1");
    awaitFree("a100", 1);
    cluster.awaitSettled();
  }

  @Test
  void aPodWhoseClaimIsReplacedAfterItsReleaseIsDeleted() {
    cluster
        .add(draNode("n"))
        .add(
            gpus("n", 2),
            budget(cluster.namespace()).limit("total", 0),
            resourceClaim("c", request("channel", Dra.CHANNEL)));
    start();
    // No node has a channel, so the claim stays unallocated.
    cluster.add(naming("p", "c"));
    eventually(
        () -> assertThat(cluster.podNamed("p").get().getSpec().getSchedulingGates()).isEmpty());
    assertThat(cluster.podNamed("p").get().getMetadata().getAnnotations())
        .doesNotContainKey(Names.NODE);

    cluster.kubectl("delete", "resourceclaim/c");
    cluster.add(resourceClaim("c", request("gpu", GPU, "count: 2")));

    eventually(() -> assertThat(cluster.events("p")).contains("DeviceClaimReplaced"));
    assertThat(cluster.pods()).isEmpty();
    eventually(() -> assertThat(allocations(cluster.namespace())).isZero());
  }

  @Test
  void partsOfAGpuAreChargedAsParts() {
    Custom mig =
        template(
                "mig",
                request("a", MIG, where("profile", "1g.5gb")),
                request("b", MIG, where("profile", "1g.5gb")),
                request("c", MIG, where("profile", "2g.10gb")),
                request("d", MIG, where("profile", "3g.20gb")))
            .set(
                List.of(Map.of("matchAttribute", Dra.DRIVER + "/parentUUID")),
                "spec",
                "spec",
                "devices",
                "constraints");
    cluster
        .add(draNode("mig"), draNode("shared"))
        .add(
            gpus("mig", "1g.5gb", "1g.5gb", "2g.10gb", "3g.20gb"),
            slice(
                "shared",
                Dra.DRIVER,
                device("shared", 0, "A100", "allowMultipleAllocations: true,")),
            budget(cluster.namespace()).limit("total", 5),
            mig,
            template("memory", request("gpu", GPU, "capacity: {requests: {memory: 4Gi}}")));
    start();

    cluster.add(fromTemplate("m0", "mig")).awaitRunning("m0");
    cluster.add(fromTemplate("m1", "mig")).awaitWaiting("m1", "Capacity");
    awaitUsed("997m");
    delete("m1", "m0");

    cluster.add(fromTemplate("s0", "memory"), fromTemplate("s1", "memory"));
    Stream.of("s0", "s1").forEach(cluster::awaitRunning);
    awaitUsed("200m");
  }

  @Test
  void aPodThatTheSchedulerCouldNotAllocateStaysGatedAndSaysWhy() {
    String slow =
        "[0,1,2,3,4,5,6,7,8,9].all(a, [0,1,2,3,4,5,6,7,8,9].all(b, [0,1,2,3,4,5,6,7,8,9].all(c, [0,1].all(d, a + b + c + d >= 0))))";
    cluster
        .add(draNode("n"), node("twice", 2), draNode("one").inRack("a1"))
        .add(
            gpus("n", "A100", "L4"),
            gpus("twice", 2),
            gpus("one", "L4", "L4", "L4", "L4"),
            channel("one"),
            gpuClass("plugin").selecting("kubernetes.io/hostname", "twice"),
            template("any", ANY),
            template("a100", request("gpu", GPU, where("productName", "NVIDIA A100"))),
            template(
                "index",
                request("gpu", GPU, selecting("device.attributes['gpu.nvidia.com'].index == 0"))),
            template("slow", request("gpu", GPU, selecting(slow))),
            template("linked", ANY, request("channel", Dra.CHANNEL)));
    start();

    cluster.add(
        fromTemplate("slow", "slow"),
        fromTemplate("index", "index"),
        on("n", fromTemplate("first", "any")));
    eventually(
        () -> assertThat(cluster.podNamed("first").get().getSpec().getSchedulingGates()).isEmpty());
    cluster.add(
        fromTemplate("second", "a100"),
        fromTemplate("g0", "linked").inGang("g", 2),
        fromTemplate("g1", "linked").inGang("g", 2));

    assertThat(cluster.awaitRunning("first").getMetadata().getAnnotations())
        .containsEntry(Knobs.DEVICES, "GPU-n-0");
    assertThat(cluster.awaitWaiting("second", "Capacity"))
        .contains("too few free DRA devices", "both a device plugin and DRA");
    assertThat(cluster.awaitWaiting("index", "SelectorError")).contains("index");
    assertThat(cluster.awaitWaiting("slow", "SelectorError")).containsIgnoringCase("iteration");

    Stream.of("g0", "g1").forEach(name -> cluster.awaitWaiting(name, "Capacity"));
    awaitFree("plugin", 2);
    assertThat(cluster.kubectl("get", "gpuclass/plugin")).contains("OfferedTwice");
    assertThat(cluster.berth("doctor").out()).contains("both a device plugin and DRA on twice");

    cluster.add(draNode("two").inRack("a1")).add(gpus("two", "L4"), channel("two"));
    assertThat(Stream.of("g0", "g1").map(cluster::awaitNode))
        .containsExactlyInAnyOrder("one", "two");
    cluster.awaitSettled();
  }

  @Test
  void claimsAndSharesHoldDraDevices() {
    cluster
        .add(draNode("n"))
        .add(
            gpus("n", 4),
            draClass("a100", GPU),
            template("one", ANY),
            template("three", request("gpu", GPU, "count: 3")));
    start();

    cluster.add(claim("c", "a100", 3));
    awaitFree("a100", 1);
    cluster.add(fromTemplate("p0", "one")).awaitRunning("p0");
    cluster.add(fromTemplate("p1", "one")).awaitWaiting("p1", "Capacity");
    delete("p1");
    assertThat(
            cluster
                .add(fromTemplate("user", "three").annotated(Names.CLAIMS, "c"))
                .awaitNode("user"))
        .isEqualTo("n");

    cluster.add(draNode("s")).add(gpus("s", 1));
    Stream.of("s0", "s1")
        .forEach(
            name ->
                assertThat(cluster.mapOf(cluster.add(pod(name).fraction("0.5")).awaitRunning(name)))
                    .containsEntry(KaiNames.VISIBLE_DEVICES, "GPU-s-0"));
    cluster.add(pod("s2").fraction("0.5")).awaitWaiting("s2", "Capacity");
    assertThat(cluster.reservations()).hasSize(1);
    assertThat(allocations(TestCluster.RESERVATIONS)).isOne();
    assertThat(cluster.berth("status").out()).containsPattern("a100 .* 5 +5 +0");
    cluster.awaitSettled();

    delete("s2", "s1", "s0");
    eventually(
        () ->
            assertThat(
                    Custom.in(cluster.admin(), "ResourceClaim", TestCluster.RESERVATIONS)
                        .list()
                        .getItems())
                .isEmpty());
  }

  @Test
  void aGuaranteeIsTakenBackAndPlanSaysSoFirst(@TempDir Path dir) throws IOException {
    String lender = cluster.newNamespace();
    cluster
        .add(draNode("n"))
        .add(
            gpus("n", 1),
            draClass("a100", GPU),
            template("one", ANY),
            template("one", ANY).in(lender),
            budget(cluster.namespace()).weight(1),
            budget(lender).guaranteed("class/a100", 1));
    start("fairness.minRunTime=0s");
    cluster.add(fromTemplate("borrower", "one")).awaitRunning("borrower");
    TestPod owner = fromTemplate("owner", "one").in(lender);
    Path manifest = Files.writeString(dir.resolve("pod.json"), Yaml.json(owner.build()).encode());

    assertThat(cluster.berth("plan", "-f", manifest.toString()).out())
        .contains("borrower", "Reclaim");
    cluster.add(owner);

    eventually(() -> assertThat(cluster.get(owner)).matches(TestCluster::isRunning));
    assertThat(cluster.pods()).isEmpty();
  }

  /** Each example is given the devices that it was written for, and removed before the next. */
  @Test
  void theExamplesOfNvidiaAndOfKubernetesRunUnchanged() throws IOException {
    assumeTrue(Files.isDirectory(UPSTREAM), "the upstream examples are not there");
    JsonObject example =
        Yaml.json(Files.readString(UPSTREAM.resolve("dra-example/resourceslice.yaml")))
            .getJsonArray("items")
            .getJsonObject(0);
    example.put("metadata", JsonObject.of("name", "example"));
    String indexed =
        "{name: gpu-%d, attributes: {type: {string: gpu}, productName: {string: NVIDIA A100}, index: {int: %1$d}}}";
    cluster
        .add(draNode("n"), draNode("mig"), draNode("dra-example-driver-cluster-worker"))
        .add(
            slice(
                "n",
                Dra.DRIVER,
                IntStream.range(0, 8).mapToObj(indexed::formatted).toArray(String[]::new)),
            gpus("mig", "1g.5gb", "1g.5gb", "2g.10gb", "3g.20gb"))
        .create(example.encode())
        .create(Files.readString(UPSTREAM.resolve("nvidia-dra/deviceclasses.yaml")))
        .create(Files.readString(UPSTREAM.resolve("dra-example/deviceclass.yaml")));
    startBerth("gpuDrivers=gpu.nvidia.com=nvidia.com/gpu,gpu.example.com=example.com/gpu");

    run("nvidia-dra/gpu-test1", "gpu-test1", 2, 0);
    run("nvidia-dra/gpu-test2", "gpu-test2", 1, 0);
    run("nvidia-dra/gpu-test3", "gpu-test3", 2, 0);
    run("nvidia-dra/gpu-test4", "gpu-test4", 1, 3);
    run("nvidia-dra/gpu-test6", "gpu-test6", 4, 0);
    run("nvidia-dra/gpu-full", "extended-resource-gpu-full", 1, 0);
    run("dra-example/cel-selector", "cel-selector", 1, 0);
    run("dra-example/prioritized-alternatives", "prioritized-alternatives", 2, 0);
    cluster
        .add(draNode("shared"))
        .add(
            slice(
                "shared",
                Dra.DRIVER,
                device("shared", 0, "A100", "allowMultipleAllocations: true,")));
    run("nvidia-dra/memory-sharing", "gpu-share-memory", 2, 0);
  }

  private void run(String file, String namespace, int running, int waiting) {
    cluster.kubectl(
        "-n",
        namespace,
        "create",
        "-f",
        UPSTREAM.resolve(file + ".yaml").toAbsolutePath().toString());
    var pods = cluster.admin().pods().inNamespace(namespace);
    eventually(
        () -> {
          List<Pod> all = pods.list().getItems();
          assertThat(all)
              .as(file)
              .filteredOn(TestCluster::isRunning)
              .hasSize(running)
              .allMatch(
                  pod -> pod.getMetadata().getAnnotations().get(Names.CHARGE).contains("amount"));
          assertThat(all)
              .as(file)
              .filteredOn(
                  pod ->
                      TestCluster.waiting(pod)
                          .filter(why -> why.getReason().equals("Capacity"))
                          .isPresent())
              .hasSize(waiting);
        });
    cluster.admin().apps().deployments().inNamespace(namespace).delete();
    eventually(
        () -> {
          pods.withGracePeriod(0).delete();
          assertThat(pods.list().getItems()).isEmpty();
          assertThat(allocations(namespace)).isZero();
        });
  }
}
