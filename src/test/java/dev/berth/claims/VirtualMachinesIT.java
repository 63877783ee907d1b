package dev.berth.claims;

import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.Custom.claim;
import static dev.berth.testing.Custom.gpuClass;
import static dev.berth.testing.Custom.vm;
import static dev.berth.testing.Custom.vmi;
import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.api.Names;
import dev.berth.testing.Calls;
import dev.berth.testing.Custom;
import dev.berth.testing.Fault;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/**
 * VMs, with minimal CRDs that arrive after Berth has started and a stand-in for KubeVirt's
 * controller.
 */
class VirtualMachinesIT extends ClaimsOnCluster {
  @Test
  void aStoppedVmKeepsItsGpuFromOneThatWaitsAndStartsAgain() throws IOException {
    cluster
        .add(node("a", 0).has(A10, "1"))
        .start()
        .add(
            gpuClass("a10").resource(A10),
            budget(cluster.namespace()).limit("total", 5),
            claim("one", "a10", 1));
    awaitClaim("one", "Bound a");
    try (VirtController kubeVirt = new VirtController(cluster)) {
      cluster.add(claim("two", "a10", 1), vm("vm1", "one", "Always"), vm("vm2", "two", "Always"));
      assertThat(kubeVirt.awaitRunning("vm1")).isEqualTo("a");
      assertThat(kubeVirt.vmi("vm1").<Object>get("spec", "domain", "devices", "gpus"))
          .isEqualTo(List.of(Map.of("name", "gpuclaim-0-0", "deviceName", A10)));
      eventually(() -> assertThat(cluster.events("vm2")).containsExactly("Capacity"));

      kubeVirt.setStrategy("vm1", "Halted");
      awaitClaim("one", "Bound a");
      awaitClaim("two", "Pending Capacity");
      awaitStatus("GPUBudget", cluster.namespace(), "used", Map.of("total", "1"));
      kubeVirt.setStrategy("vm1", "Always");
      assertThat(kubeVirt.awaitRunning("vm1")).isEqualTo("a");

      delete("GPUClaim", "one");
      awaitClaim("one", "Attached a");
      kubeVirt.setStrategy("vm1", "Halted");
      awaitClaim("one", "gone");
      assertThat(kubeVirt.awaitRunning("vm2")).isEqualTo("a");
    }
  }

  @Test
  void theDocumentedVmGetsAClaimFromItsTemplateWhichEndsWithIt() throws IOException {
    cluster.add(node("a", 0).has("nvidia.com/AD104GL_L4", "1")).start();
    try (VirtController kubeVirt = new VirtController(cluster)) {
      cluster.create(example("vm.yaml"));
      kubeVirt.awaitRunning("render");
      awaitClaim("render-gpu-0", "Attached a");
      kubeVirt.setStrategy("render", "Halted");
      awaitClaim("render-gpu-0", "gone");
    }
  }

  @Test
  void aRunningVmLosesItsClaimWithItsNodeAndItsNextVmiStartsElsewhere() throws IOException {
    cluster
        .add(node("a", 1), node("b", 2))
        .start("claims.lossGrace=1s")
        .add(gpuClass("x"), claim("c", "x", 1));
    try (VirtController kubeVirt = new VirtController(cluster)) {
      cluster.add(vm("vm", "c", "Always"));
      assertThat(kubeVirt.awaitRunning("vm")).isEqualTo("a");
      setReady("a", false);
      awaitClaim("c", "Lost a Capacity");
      setReady("a", true);
      awaitClaim("c", "Attached a");

      cluster.admin().nodes().withName("a").delete();
      cluster.deletePods(0);
      awaitClaim("c", "Attached b");
      eventually(() -> assertThat(kubeVirt.awaitRunning("vm")).isEqualTo("b"));
    }
  }

  @Test
  void aVmiThatIsPinnedToACordonedNodeAndHasNotStartedIsDeletedAndMadeAgain() throws IOException {
    cluster.add(node("a", 1), node("b", 2)).start().add(gpuClass("x"), claim("c", "x", 1));
    try (VirtController kubeVirt = new VirtController(cluster)) {
      cluster.add(
          vm("vm", "c", "Always").set("absent", "spec", "template", "spec", "schedulerName"));
      eventually(
          () ->
              assertThat(cluster.pods())
                  .extracting(pod -> pod.getMetadata().getAnnotations().get(Names.NODE))
                  .containsExactly("a"));
      String first = kubeVirt.vmi("vm").getMetadata().getUid();
      patch("VirtualMachine", "vm", "spec: {template: {spec: {schedulerName: null}}}");
      cluster.proxy().on(Calls.DELETE, Fault.status(409), 1);
      cordon("a", true);
      assertThat(kubeVirt.awaitRunning("vm")).isEqualTo("b");
      assertThat(kubeVirt.vmi("vm").getMetadata().getUid()).isNotEqualTo(first);
      eventually(() -> assertThat(cluster.events("vm")).contains("ClaimMoving"));
    }
  }

  @Test
  void vmisAndLaunchersThatCouldNeverStartAreRefused() throws IOException {
    cluster.add(node("a", 2)).start().add(gpuClass("x"), claim("c", "x", 1));
    VirtController.installCrds(cluster);
    assertThatThrownBy(() -> cluster.add(vmi("vm", "absent")))
        .hasMessageContaining("claim absent does not exist");
    cluster.add(vmi("vm", "c"));
    awaitClaim("c", "Attached a");
    assertThatThrownBy(() -> cluster.add(vmi("second", "c")))
        .hasMessageContaining("attached to VMI vm");
    assertThatThrownBy(
            () ->
                patch(
                    "VirtualMachineInstance",
                    "vm",
                    "metadata: {annotations: {berth.dev/claims: other}}"))
        .hasMessageContaining("is fixed");

    String stale =
        "metadata: {ownerReferences: [{apiVersion: kubevirt.io/v1, kind: VirtualMachineInstance, name: vm, uid: earlier, controller: true}]}";
    assertThatThrownBy(
            () ->
                cluster.add(
                    pod("launcher").gpus(1).labelled("kubevirt.io", "virt-launcher").with(stale)))
        .hasMessageContaining("VMI that owns this launcher pod does not exist");
    cluster.add(
        pod("migration")
            .labelled("kubevirt.io", "virt-launcher")
            .labelled("kubevirt.io/migrationJobUID", "m")
            .annotated(Names.CLAIMS, "c"));
    assertThat(cluster.awaitRunning("migration").getMetadata().getAnnotations())
        .doesNotContainKey(Names.NODE);

    cluster.add(Custom.kubeVirt("x.io/other"));
    eventually(
        () ->
            assertThat(read("GPUClass", "x").<String>get("status", "conditions", 2, "reason"))
                .isEqualTo("NotInPermittedHostDevices"));
    assertThatThrownBy(() -> cluster.add(vmi("third", Custom.template("x", 1))))
        .hasMessageContaining("permittedHostDevices");
  }

  @Test
  void anUnreadableKubeVirtStopsNoPodAndEndsNoAttachment() throws IOException {
    cluster.add(node("a", 2)).start().add(gpuClass("x"), claim("c", "x", 1));
    VirtController.installCrds(cluster);
    cluster.add(vmi("vm", "c"));
    awaitClaim("c", "Attached a");
    cluster.stop();
    delete("VirtualMachineInstance", "vm");

    cluster
        .proxy()
        .on(Calls.of("GET", "/virtualmachineinstances"), Fault.status(403), Integer.MAX_VALUE);
    cluster.start().add(pod("p").gpus(1)).awaitRunning("p");
    awaitClaim("c", "Attached a");
    cluster.proxy().clear();
    awaitClaim("c", "Bound a");
  }
}
