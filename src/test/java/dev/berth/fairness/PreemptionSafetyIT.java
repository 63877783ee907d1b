package dev.berth.fairness;

import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.api.Names;
import dev.berth.kube.client.Connections;
import dev.berth.testing.Calls;
import dev.berth.testing.Custom;
import dev.berth.testing.Fault;
import dev.berth.testing.FaultProxy.Call;
import dev.berth.testing.Jar;
import dev.berth.testing.Yaml;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.PodResource;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import io.fabric8.kubernetes.client.utils.Serialization;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A crash, a former leader and a tenant, none of which may evict more than is due. */
class PreemptionSafetyIT extends TwoTeams {
  private static final PatchContext MERGE = PatchContext.of(PatchType.JSON_MERGE);

  @TempDir Path dir;

  @Test
  void afterKill9TheRestOfTheVictimsGoAndNoReplacementStarts() throws IOException {
    cluster.add(node("n", 4)).add(budget(teamA).weight(1), budget(teamB).guaranteed(4));
    Fault.Hold lost = Fault.hold();
    try (Jar first = cluster.startJar(dir, settings("leaderElection.leaseDuration=5s"))) {
      run("a1", "a2", "a3", "a4");
      cluster
          .proxy()
          .on(Calls.DELETE.and(call -> call.path().matches(".*/pods/a[12]-.*")), lost, 2);
      submit(pod -> pod.gpus(4), "b1");
      eventually(
          () -> assertThat(List.of(victims().size(), lost.held().size())).containsExactly(2, 2));
      awaitWaiting("a3", "HeldForOther");
      first.kill();
      lost.drop();
    }
    cluster.start(settings());
    awaitAtRest("b1");
    assertThat(victims()).containsExactlyInAnyOrder("a1", "a2", "a3", "a4");
    assertThat(cluster.proxy().calls())
        .filteredOn(Calls.RELEASE.and(call -> call.status() == 200))
        .hasSize(5);
  }

  @Test
  void sigtermStoresTheGpuHours() throws IOException {
    cluster.add(node("n", 4)).add(budget(teamA));
    try (Jar berth = cluster.startJar(dir, "fairness.recordEvery=1h")) {
      run(pod -> pod.gpus(4), "a1");
      assertThat(gpuHours(teamA)).isZero();
      berth.process().destroy();
      berth.awaitExit();
    }
    assertThat(gpuHours(teamA)).isPositive();
  }

  @Test
  void aFormerLeaderCannotBeginAnEviction() {
    Predicate<Call> begin = call -> call.method().equals("PUT") && call.body().contains("Evicting");
    Fault.Hold late = Fault.hold();
    lendAll(budget(teamA).weight(1), budget(teamB).guaranteed(1), "api.timeout=2m");
    cluster.proxy().on(begin, late, 1);
    submit("b1");
    late.awaitHeld();
    var lease = cluster.admin().leases().inNamespace(Names.NAMESPACE).withName("berth");
    lease.patch(
        MERGE,
        Yaml.json(
                "spec: {holderIdentity: next, leaseDurationSeconds: 3600, leaseTransitions: %d}"
                    .formatted(lease.get().getSpec().getLeaseTransitions() + 1))
            .encode());
    try {
      eventually(
          () ->
              assertThat(cluster.berth("doctor").out())
                  .contains("next leads")
                  .doesNotContain("earlier term"));
      late.release();
      eventually(
          () ->
              assertThat(cluster.proxy().calls())
                  .filteredOn(begin)
                  .extracting(Call::status)
                  .containsExactly(403));
      assertThat(victims()).isEmpty();
    } finally {
      lease.patch(MERGE, Yaml.json("spec: {holderIdentity: ''}").encode());
    }
    awaitAtRest("a1", "a2", "a3", "b1");
    assertThat(victims()).containsExactly("a4");
  }

  @Test
  void aTenantCanForgeNoTierNoStartAndNoRecord() throws IOException {
    lendAll(budget(teamA).weight(1), budget(teamB).guaranteed(1), "fairness.minRunTime=10m");
    submit("b1");
    eventually(() -> assertThat(records()).hasSize(1));
    GenericKubernetesResource record = records().get(0);
    String victim = record.get("spec", "victims", 0, "unit", "name");
    try (KubernetesClient tenant =
        Connections.open(
            cluster.kubeconfigFor(dir, cluster.tokenWith("cluster-admin", false)), null)) {
      PodResource pod = tenant.pods().inNamespace(teamA).withName(victim);
      eventually(() -> pod.get(), KubernetesClientException.class);
      Map.of(
              Names.RELEASED_AT,
              "2999-01-01T00:00:00.000Z",
              Names.PREEMPTIBLE,
              "false",
              Names.MOVABLE,
              "true",
              Names.RUN_TIME,
              "1h")
          .forEach(
              (key, value) ->
                  assertThatThrownBy(
                          () ->
                              pod.patch(
                                  MERGE,
                                  JsonObject.of(
                                          "metadata", Map.of("annotations", Map.of(key, value)))
                                      .encode()))
                      .hasMessageContaining(
                          key.equals(Names.RELEASED_AT)
                              ? "only Berth may set or change"
                              : "fixed when a pod is created"));
      Map.of(Names.PREEMPTIBLE, "no", Names.MOVABLE, "yes", Names.RUN_TIME, "soon")
          .forEach(
              (key, value) ->
                  assertThatThrownBy(
                          () ->
                              tenant
                                  .resource(
                                      pod("p").in(teamA).gpus(1).annotated(key, value).build())
                                  .create())
                      .hasMessageContaining(key));
      assertThat(
              tenant
                  .resource(
                      pod("p")
                          .in(teamA)
                          .gpus(1)
                          .annotated(Names.RELEASED_AT, "2999-01-01T00:00:00.000Z")
                          .build())
                  .create()
                  .getMetadata()
                  .getAnnotations())
          .doesNotContainKey(Names.RELEASED_AT);
      assertThatThrownBy(() -> Custom.in(tenant, "GPUPreemption", "").delete())
          .hasMessageContaining("forbidden");
      assertThatThrownBy(
              () ->
                  Custom.in(tenant, "GPUBudget", "")
                      .withName(teamA)
                      .subresource("status")
                      .patch(MERGE, "{}"))
          .hasMessageContaining("forbidden");
    }
    // Nor can one whom a broad role gives these rights by mistake.
    cluster.create(
        "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: broad}, rules: [{apiGroups: [berth.dev], resources: [gpupreemptions, gpubudgets, gpubudgets/status], verbs: [get, create, patch]}]}");
    try (KubernetesClient broad =
        Connections.open(cluster.kubeconfigFor(dir, cluster.tokenWith("broad", true)), null)) {
      eventually(
          () ->
              assertThatThrownBy(
                      () ->
                          Custom.in(broad, "GPUPreemption", "")
                              .withName(record.getMetadata().getName())
                              .patch(MERGE, Yaml.json("status: {phase: Evicting}").encode()))
                  .hasMessageContaining("only Berth may write"));
      assertThatThrownBy(
              () ->
                  Custom.in(broad, "GPUBudget", "")
                      .withName(teamA)
                      .subresource("status")
                      .patch(MERGE, Yaml.json("status: {usage: {recent: 1}}").encode()))
          .hasMessageContaining("only Berth may write");
    }
    assertThat(victims()).isEmpty();
  }

  @Test
  void planNamesTheVictimsAndUninstallTheRecords() throws IOException {
    lendAll(budget(teamA).weight(1), budget(teamB).guaranteed(1), "fairness.minRunTime=10m");
    Path manifest =
        Files.writeString(
            dir.resolve("pod.yaml"),
            Serialization.asYaml(
                pod("b1").in(teamB).gpus(1).with("{apiVersion: v1, kind: Pod}").build()));
    assertThat(
            cluster.berth("plan", "-f", manifest.toString(), "--set=fairness.minRunTime=0s").out())
        .containsPattern("a4-\\S+ +be evicted +n +Spare +Reclaim");
    submit("b1");
    eventually(() -> assertThat(records()).hasSize(1));
    assertThat(cluster.berth("uninstall", "--dry-run").out())
        .contains("GPUPreemption " + records().get(0).getMetadata().getName());
  }
}
