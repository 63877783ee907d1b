package dev.berth.pods;

import static dev.berth.testing.Custom.claim;
import static dev.berth.testing.Custom.gpuClass;
import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.Names;
import dev.berth.testing.Custom;
import dev.berth.testing.TestCluster;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class UnreadableObjectsIT {
  private static final String CRD = "crd/gpuclaims.berth.dev";

  @RegisterExtension final TestCluster cluster = new TestCluster();

  @Test
  void neitherNonsenseNorANewerVersionsFieldsStopAWatch() {
    cluster.installKind("kueue.x-k8s.io", "v1beta2", "Workload");
    cluster.installKind("kubevirt.io", "v1", "VirtualMachineInstance");
    cluster.add(node("a", 4)).add(gpuClass("h100")).start();
    String versions = cluster.kubectl("get", CRD, "-o=jsonpath={.spec.versions}");
    cluster.kubectl(
        "patch",
        CRD,
        "--type=json",
        "-p",
        "[{op: remove, path: /spec/versions/0/selectableFields}, {op: replace, path: /spec/versions/0/schema/openAPIV3Schema, value: {type: object, x-kubernetes-preserve-unknown-fields: true}}]");
    try {
      eventually(
          () ->
              assertThat(
                      Custom.in(cluster.admin(), "GPUClaim", cluster.namespace())
                          .resource(newer().build())
                          .dryRun()
                          .create()
                          .<String>get("spec", "colour"))
                  .isEqualTo("new"));
      cluster.add(claim("garbled", "h100", 1));
      cluster.kubectl("patch", "gpuclaim/garbled", "--type=merge", "-p", "spec: {count: [many]}");
      cluster.create(
          """
          {apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload, metadata: {name: w}, spec: 7, status: {conditions: yes, admission: [1]}}
          ---
          {apiVersion: kubevirt.io/v1, kind: VirtualMachineInstance, metadata: {name: v}, spec: [], status: Running}
          """);
      cluster.add(newer()).add(pod("p").gpus(1).annotated(Names.CLAIMS, "newer")).awaitRunning("p");

      cluster.stop();
      cluster.start().add(pod("after-a-list").gpus(1)).awaitRunning("after-a-list");
      assertThat(cluster.get("/readyz")).startsWith("200");
    } finally {
      cluster.kubectl("patch", "gpuclaim/garbled", "--type=merge", "-p", "spec: {count: 1}");
      cluster.kubectl("patch", CRD, "--type=merge", "-p", "spec: {versions: " + versions + "}");
    }
  }

  private static Custom newer() {
    return claim("newer", "h100", 1).spec("colour", "new");
  }
}
