package dev.berth.claims;

import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.Custom.claim;
import static dev.berth.testing.Custom.gpuClass;
import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.api.Names;
import dev.berth.core.model.cluster.ClassFact;
import dev.berth.testing.Calls;
import dev.berth.testing.Custom;
import dev.berth.testing.Fault;
import dev.berth.testing.TestCluster;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodCondition;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Claims and budgets with plain pods, on a cluster without KubeVirt. */
class ClaimsIT extends ClaimsOnCluster {
  private static final String L4 = "NVIDIA-L4";

  @Test
  void theDocumentedClaimIsOrderedUsedKeptAndDeleted() throws IOException {
    cluster
        .add(node("a", 2).labelled("nvidia.com/gpu.product", L4))
        .start()
        .create(example("class.yaml"))
        .create(example("claim.yaml"));
    assertThat(cluster.awaitRunning("lab").getMetadata().getAnnotations())
        .containsEntry(
            Names.CHARGE, "[{\"resource\":\"nvidia.com/gpu\",\"amount\":\"2\",\"class\":\"l4\"}]");
    awaitClaim("lab", "Attached a");
    assertThat(
            Custom.in(cluster.admin(), "GPUClaim", cluster.namespace())
                .withField("status.nodeName", "a")
                .list()
                .getItems())
        .hasSize(1);

    cluster.podNamed("lab").delete();
    awaitClaim("lab", "Bound a");
    cluster.add(pod("other").fraction("0.1")).awaitWaiting("other", "Capacity");
    awaitStatus("GPUClass", "l4", "free", 0);
    assertThat(cluster.get("/metrics"))
        .contains(
            "berth_gpu_class_bound_units{class=\"l4\"} 2.0",
            "berth_gpu_class_capacity_units{class=\"l4\"} 2.0");

    eventually(
        () -> assertThat(read("GPUClass", "l4").getFinalizers()).contains(ClassFact.FINALIZER));
    delete("GPUClass", "l4");
    cluster.add(claim("late", "l4", 1));
    awaitClaim("late", "Pending ClassDeleted");
    delete("GPUClaim", "lab");
    cluster.awaitRunning("other");
    eventually(() -> assertThat(read("GPUClass", "l4")).isNull());
  }

  @Test
  void theDocumentedBudgetAdmitsAClaimOfTwoAndHalfAGpuAndThenNothingUntilItIsRaised()
      throws IOException {
    cluster
        .add(node("a", 8).labelled("nvidia.com/gpu.product", L4))
        .start()
        .create(example("class.yaml"))
        .create(example("budgets.yaml"));
    cluster.use("vision-interns");
    awaitStatus("GPUBudget", "vision-interns", "remaining", Map.of("total", "2500m"));
    cluster.add(claim("c", "l4", 2));
    awaitClaim("c", "Bound a");
    cluster.add(pod("half").fraction("0.5")).awaitRunning("half");
    assertThat(cluster.add(pod("more").fraction("0.6").devices(2)).awaitWaiting("more", "Budget"))
        .contains("1.2 GPUs", "the limit is 2.5");
    awaitStatus("GPUBudget", "vision", "used", Map.of("total", "2500m", "class/l4", "2500m"));
    awaitStatus("GPUBudget", "vision", "remaining", Map.of("total", "5500m", "class/l4", "1500m"));
    assertThatThrownBy(() -> cluster.add(pod("direct").gpus(1).on("a")))
        .hasMessageContaining("has a GPU budget");

    patch("GPUBudget", "vision-interns", "spec: {limits: {total: 4}}");
    cluster.awaitRunning("more");
  }

  @Test
  void fiftyClaimsAndFiftyPodsRaceForABudgetOfTen() {
    IntStream.range(0, 16).forEach(i -> cluster.add(node("n" + i, 8)));
    cluster.start().add(gpuClass("x"), budget(cluster.namespace()).limit("total", 10));
    awaitStatus("GPUBudget", cluster.namespace(), "remaining", Map.of("total", "10"));
    TestCluster.atOnce(
        IntStream.range(0, 100).boxed().toList(),
        i -> {
          if (i % 2 == 0) {
            cluster.add(claim("c" + i, "x", 1));
          } else {
            cluster.add(pod("p" + i).gpus(1));
          }
        });
    eventually(
        () -> {
          Stream<String> claims =
              Custom.in(cluster.admin(), "GPUClaim", cluster.namespace()).list().getItems().stream()
                  .map(claim -> state(claim).replaceFirst("Bound n\\d+", "given"));
          Stream<String> pods =
              cluster.pods().stream()
                  .map(
                      pod ->
                          TestCluster.isRunning(pod)
                              ? "given"
                              : "Pending "
                                  + TestCluster.waiting(pod)
                                      .map(PodCondition::getReason)
                                      .orElse(""));
          assertThat(
                  Stream.concat(claims, pods)
                      .collect(Collectors.groupingBy(state -> state, Collectors.counting())))
              .isEqualTo(Map.of("given", 10L, "Pending Budget", 90L));
        });
    awaitStatus("GPUBudget", cluster.namespace(), "used", Map.of("total", "10"));
  }

  @Test
  void anIdleClaimMovesOffACordonIsLostWithItsNodeAndIsRebound() {
    cluster
        .add(node("a", 1), node("b", 2))
        .start("claims.lossGrace=1s")
        .add(gpuClass("x"), claim("c", "x", 1));
    awaitClaim("c", "Bound a");
    cordon("a", true);
    awaitClaim("c", "Bound b");
    setReady("b", false);
    awaitClaim("c", "Lost b Capacity");
    assertThat(read("GPUClaim", "c").<Object>get("status", "conditions", 0, "observedGeneration"))
        .isEqualTo(1);
    eventually(
        () ->
            assertThat(read("GPUClass", "x").<String>get("status", "conditions", 0, "reason"))
                .isEqualTo("NodeLostCapacity"));
    eventually(() -> assertThat(cluster.events("c")).contains("Capacity"));

    cluster.stop();
    cordon("a", false);
    cluster.start("claims.lossGrace=1s");
    awaitClaim("c", "Bound a");
  }

  @Test
  void aClassMakesItsResourceAGpuAndItsTolerationsGoToItsClaimsPods() {
    cluster.add(node("a", 0).has(A10, "1").tainted("gpu")).start();
    cluster.add(
        gpuClass("a10")
            .resource(A10)
            .spec("tolerations", List.of(Map.of("key", "gpu", "operator", "Exists"))),
        claim("c", "a10", 1));
    awaitClaim("c", "Bound a");
    Pod plain = pod("plain").limit(A10, "1").spec("tolerations: [{operator: Exists}]").build();
    eventually(
        () ->
            assertThat(
                    cluster
                        .admin()
                        .pods()
                        .inNamespace(cluster.namespace())
                        .resource(plain)
                        .dryRun()
                        .create()
                        .getSpec()
                        .getSchedulingGates())
                .isNotEmpty());

    assertThat(
            cluster
                .add(pod("user").limit(A10, "1").annotated(Names.CLAIMS, "c"))
                .awaitRunning("user")
                .getSpec()
                .getTolerations())
        .filteredOn(t -> t.getKey().equals("gpu"))
        .hasSize(1);
  }

  @Test
  void aClaimIsWrittenThroughErrorsAndLostRepliesBeforeItsPodIsReleased() {
    cluster.add(node("a", 1)).start().add(gpuClass("x"));
    for (String path : List.of("/gpuclaims/c", "/gpuclaims/c/status")) {
      cluster.proxy().on(Calls.of("PATCH", path), Fault.status(500), 1);
      cluster.proxy().on(Calls.of("PATCH", path), Fault.loseReply(), 1);
    }
    cluster.add(claim("c", "x", 1));
    awaitClaim("c", "Bound a");

    Fault.Hold hold = Fault.hold();
    cluster.proxy().on(Calls.of("PATCH", "/gpuclaims/c/status"), hold, 1);
    cluster.add(pod("p").gpus(1).annotated(Names.CLAIMS, "c"));
    hold.awaitHeld();
    cluster.add(pod("later").gpus(1)).awaitWaiting("later", "Capacity");
    assertThat(cluster.proxy().calls()).noneMatch(Calls.RELEASE);
    hold.release();
    cluster.awaitRunning("p");
  }

  @Test
  void aBudgetThatCannotBeReadSaysSoAndStopsOnlyItsOwnSubtree() {
    String other = cluster.newNamespace();
    cluster
        .add(node("a", 2))
        .start()
        .add(
            gpuClass("x"),
            budget(cluster.namespace()).limit("total", -1),
            budget(other).limit("total", 1));
    eventually(
        () ->
            assertThat(
                    read("GPUBudget", cluster.namespace())
                        .<String>get("status", "conditions", 0, "reason"))
                .isEqualTo("BadLimit"));
    cluster.add(claim("c", "x", 1)).add(pod("p").gpus(1).in(other));
    awaitClaim("c", "Pending BudgetsUnavailable");
    eventually(() -> assertThat(cluster.get(pod("p").in(other))).matches(TestCluster::isRunning));
  }
}
