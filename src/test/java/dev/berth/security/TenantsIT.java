package dev.berth.security;

import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.Custom.claim;
import static dev.berth.testing.Custom.gpuClass;
import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.api.KaiNames;
import dev.berth.api.Names;
import dev.berth.kube.client.Connections;
import dev.berth.testing.Custom;
import dev.berth.testing.TestCluster;
import dev.berth.testing.TestPod;
import dev.berth.testing.Yaml;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.coordination.v1.LeaseBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** A tenant with edit rights has used up its budget, and tries each way round it. */
class TenantsIT {
  private static final PatchContext MERGE = PatchContext.of(PatchType.JSON_MERGE);
  private static final String UNGATE = "spec: {schedulingGates: null}";

  @RegisterExtension final TestCluster cluster = new TestCluster();
  @TempDir Path dir;
  private KubernetesClient tenant;
  private Pod sharer;

  @BeforeEach
  void useUpTheBudget() throws IOException {
    cluster
        .add(node("a", 8))
        .add(gpuClass("h100"), budget(cluster.namespace()).limit("total", "500m"))
        .start();
    tenant = Connections.open(cluster.kubeconfigFor(dir, cluster.tokenWith("edit", false)), null);
    eventually(() -> assertThat(cluster.get("/metrics")).contains("berth_budget_limit_gpus{"));
    create(pod("sharer").fraction("0.5"));
    sharer = cluster.awaitRunning("sharer");
    create(pod("waiter").gpus(1));
    cluster.awaitWaiting("waiter", "Budget");
  }

  @AfterEach
  void signOut() {
    tenant.close();
  }

  @Test
  void aControllerCannotWriteForATenantWhatTheTenantCannot() {
    tenant
        .load(
            new ByteArrayInputStream(
                """
   apiVersion: apps/v1
   kind: ReplicaSet
   metadata: {name: forged}
   spec:
     selector: {matchLabels: {runai-gpu-group: g}}
     template:
       metadata: {labels: {runai-gpu-group: g}}
       spec: {containers: [{name: main, image: workload}]}
   """
                    .getBytes(UTF_8)))
        .inNamespace(cluster.namespace())
        .create();

    eventually(
        () ->
            assertThat(cluster.kubectl("get", "replicaset/forged", "-o=json"))
                .contains("only Berth may set or change the labels"));
    cluster.kubectl("delete", "replicaset/forged");
    assertThatThrownBy(() -> create(pod("p").spec("serviceAccountName: absent")))
        .hasMessageContaining("serviceaccount \"absent\" not found");
    assertThatThrownBy(
            () ->
                create(
                    pod("p")
                        .with(
                            "metadata: {ownerReferences: [{apiVersion: v1, kind: Node, name: a, uid: x, blockOwnerDeletion: true}]}")))
        .hasMessageContaining("blockOwnerDeletion");
  }

  @Test
  void everyNewPodWaitsOrIsRefused() {
    create(
        pod("forged")
            .gpus(1)
            .annotated(Names.NODE, "a")
            .annotated(Names.CHARGE, "[]")
            .annotated(Names.TERM, "1"),
        pod("joiner")
            .fraction("0.1")
            .labelled(KaiNames.GROUP, sharer.getMetadata().getLabels().get(KaiNames.GROUP)),
        pod("scheduler").gpus(1).spec("schedulerName: mine"),
        pod("init")
            .spec(
                "initContainers: [{name: i, image: x, resources: {limits: {nvidia.com/gpu: 1}}}]"),
        pod("memory").memory(10).spec("schedulerName: mine"),
        pod("gang").gpus(1).inGang("g", 1),
        pod("kueue").gpus(1).annotated("kueue.x-k8s.io/workload", "w"),
        pod("kubevirt").gpus(1).labelled("kubevirt.io", "virt-handler"));
    for (String name :
        List.of("forged", "joiner", "scheduler", "init", "memory", "gang", "kueue", "kubevirt")) {
      cluster.awaitWaiting(name, "Budget");
    }
    Custom.in(tenant, "GPUClaim", cluster.namespace())
        .resource(claim("c", "h100", 1).build())
        .create();
    eventually(
        () -> assertThat(cluster.kubectl("get", "gpuclaim", "c")).contains("Pending", "Budget"));

    refused("spec.nodeName would bypass", () -> create(pod("p").gpus(1).on("a")));
    refused("spec.nodeName would bypass", () -> create(pod("p").fraction("0.1").on("a")));
    refused(
        "VMI that owns this launcher pod does not exist",
        () -> create(pod("p").gpus(1).labelled("kubevirt.io", "virt-launcher")));
    refused(
        "must end in -shared-gpu",
        () -> create(pod("p").fraction("0.1").annotated(KaiNames.SHARED_MAP, "mine")));
    refused(
        "for Berth's own pods", () -> create(pod("p").gpus(1).spec("priorityClassName: berth")));
    refused(
        "forbidden", () -> tenant.resource(pod("p").gpus(1).in("kube-system").build()).create());
    refused(
        "forbidden",
        () -> Custom.in(tenant, "GPUBudget", "").withName(cluster.namespace()).delete());
  }

  @Test
  void whatBerthHasWrittenCannotBeEditedEvenWhileItIsDown() {
    cluster.stop();
    String map = sharer.getMetadata().getAnnotations().get(KaiNames.SHARED_MAP) + "-0";

    refused("only Berth may remove the gate", () -> patch("waiter", UNGATE));
    for (String key :
        List.of(Names.NODE, Names.CHARGE, Names.RELEASED_FOR, Names.TERM, Names.HOLD)) {
      refused(
          "only Berth may set or change",
          () -> patch("waiter", "metadata: {annotations: {" + key + ": '0'}}"));
      refused("only Berth may set or change", () -> create(pod("p").annotated(key, "0")));
    }
    refused(
        "only Berth may set or change",
        () -> patch("sharer", "metadata: {annotations: {berth.dev/charge: null}}"));
    for (String label :
        List.of("runai-gpu-group: null", "runai-gpu-group: other", "runai-gpu-group/x: x")) {
      refused(
          "the labels runai-gpu-group",
          () -> patch("sharer", "metadata: {labels: {" + label + "}}"));
    }
    refused("the labels runai-gpu-group", () -> create(pod("p").labelled(KaiNames.GROUP, "x")));
    for (String fraction : List.of("'0.1'", "'0.9'", "null")) {
      refused(
          "cannot change once it has been placed",
          () -> patch("sharer", "metadata: {annotations: {gpu-fraction: " + fraction + "}}"));
    }
    refused(
        "is fixed when", () -> patch("waiter", "metadata: {annotations: {berth.dev/claims: c}}"));
    for (String name : List.of(map, map + "-evar")) {
      var maps = tenant.configMaps().inNamespace(cluster.namespace());
      refused(
          "tell a pod its GPU",
          () ->
              maps.withName(name).patch(MERGE, "{\"data\":{\"NVIDIA_VISIBLE_DEVICES\":\"all\"}}"));
      refused(
          "tell a pod its GPU",
          () ->
              maps.resource(
                      new ConfigMapBuilder()
                          .withNewMetadata()
                          .withName("next" + name)
                          .endMetadata()
                          .build())
                  .create());
    }

    refused(
        "only a binder may hold",
        () ->
            tenant
                .leases()
                .inNamespace(cluster.namespace())
                .resource(
                    new LeaseBuilder()
                        .withNewMetadata()
                        .withName(KaiNames.LEASE)
                        .endMetadata()
                        .build())
                .create());
    patch("sharer", "metadata: {labels: {team: x}, annotations: {note: x}}");
    create(pod("web"));
    cluster.awaitRunning("web");
    assertThat(cluster.podNamed("waiter").get().getSpec().getSchedulingGates()).hasSize(1);
  }

  @Test
  void everyRightInItsNamespaceIsNotEnoughButTheAdminGroupIs() throws IOException {
    cluster.add(pod("member").gpus(1).inGang("g", 1)).awaitWaiting("member", "Budget");
    tenant.close();
    tenant =
        Connections.open(
            cluster.kubeconfigFor(dir, cluster.tokenWith("cluster-admin", false)), null);
    var waiter = tenant.pods().inNamespace(cluster.namespace()).withName("waiter");

    eventually(
        () ->
            refused(
                "condition berth.dev/Waiting",
                () ->
                    waiter
                        .subresource("status")
                        .patch(MERGE, "{\"status\":{\"conditions\":null}}")));
    refused(
        "only Berth may set or change",
        () ->
            waiter
                .subresource("status")
                .patch(MERGE, "{\"metadata\":{\"annotations\":{\"berth.dev/node\":\"a\"}}}"));
    refused("only Berth may remove the gate", () -> patch("waiter", UNGATE));
    eventually(
        () ->
            refused(
                "only Berth may write this",
                () ->
                    Custom.in(tenant, "GPUGang", cluster.namespace())
                        .withName("g")
                        .patch(MERGE, "{\"status\":{\"phase\":\"Placed\"}}")));

    cluster.kubectl(
        "patch",
        "pod",
        "waiter",
        "--type=merge",
        "-p",
        UNGATE,
        "--as-group=berth:admins",
        "--as=system:serviceaccount:%1$s:%1$s-edit".formatted(cluster.namespace()));
    cluster.awaitRunning("waiter");
  }

  private void create(TestPod... pods) {
    Stream.of(pods)
        .forEach(
            pod -> tenant.pods().inNamespace(cluster.namespace()).resource(pod.build()).create());
  }

  private void patch(String pod, String yaml) {
    tenant
        .pods()
        .inNamespace(cluster.namespace())
        .withName(pod)
        .patch(MERGE, Yaml.json(yaml).encode());
  }

  private static void refused(String why, ThrowingCallable attempt) {
    assertThatThrownBy(attempt).hasMessageContaining(why);
  }
}
