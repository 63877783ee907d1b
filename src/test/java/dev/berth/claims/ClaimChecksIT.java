package dev.berth.claims;

import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.Custom.claim;
import static dev.berth.testing.Custom.gpuClass;
import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.berth.api.Names;
import dev.berth.core.model.cluster.ClassFact;
import dev.berth.sandbox.Sandbox;
import dev.berth.testing.Custom;
import dev.berth.testing.SharedSandbox;
import dev.berth.testing.Yaml;
import io.fabric8.kubernetes.api.model.DeletionPropagation;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.ConfigBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What the CRDs, the policies and the webhook let in. */
class ClaimChecksIT extends ClaimsOnCluster {
  @Test
  void mistakesInAManifestAreRefusedWithTheirCause() {
    cluster
        .start()
        .add(gpuClass("small").spec("maxCount", 2).spec("memory", "24Gi"), claim("c", "small", 1));
    Map<Custom, String> mistakes =
        Map.of(
            budget("b").limit("totl", 1), "each key must be total, class/NAME",
            budget("b").limit("clas/x", 1), "each key must be total, class/NAME",
            gpuClass("a.b"), "DNS label",
            gpuClass("x").spec("mode", "vgpu"), "profile is required",
            gpuClass("x").spec("profile", "4q"), "forbidden in any other",
            gpuClass("x").resource("gpu"), "resourceName",
            gpuClass("x").spec("memory", "lots"), "memory must be a quantity",
            gpuClass("x").spec("tolerations", List.of(Map.of("operator", "Exists", "value", "v"))),
                "Exists takes no value",
            claim("zero", "small", 0), "spec.count",
            claim("big", "small", 3), "more than its maxCount of 2");
    mistakes.forEach(
        (object, message) ->
            assertThatThrownBy(() -> cluster.add(object)).hasMessageContaining(message));
    assertThatThrownBy(() -> cluster.add(pod("p").gpus(1).annotated(Names.CLAIMS, "c,c")))
        .hasMessageContaining("claim c twice");

    eventually(
        () ->
            assertThat(read("GPUClass", "small").getMetadata().getFinalizers())
                .containsExactly(ClassFact.FINALIZER));
    assertThatThrownBy(() -> patch("GPUClaim", "c", "spec: {count: 2}"))
        .hasMessageContaining("spec cannot change");
    assertThatThrownBy(() -> patch("GPUClass", "small", "spec: {maxCount: null}"))
        .hasMessageContaining("cannot change");
    assertThatThrownBy(() -> patch("GPUClass", "small", "spec: {memory: 1Gi}"))
        .hasMessageContaining("cannot change");
    patch("GPUClass", "small", "spec: {displayName: Small, onCordon: Stay}");
  }

  @Test
  void anOrderThatWillWaitIsAdmittedWithAWarningAndKubectlShowsWhy(@TempDir Path dir)
      throws IOException {
    cluster.add(node("a", 1)).start();
    Path file =
        Files.writeString(
            dir.resolve("claim.json"), Yaml.json(claim("c", "x", 2).build()).encode());
    assertThat(kubectl("create", "-f", file.toString()))
        .contains("Warning: the claim will wait: class x does not exist");
    cluster.add(gpuClass("x"));
    awaitClaim("c", "Pending Capacity");
    assertThat(kubectl("get", "gclaim"))
        .containsPattern("NAME +CLASS +COUNT +PHASE +NODE")
        .containsPattern("c +x +2 +Pending +Capacity");

    delete("GPUClaim", "c");
    awaitClaim("c", "gone");
    assertThat(kubectl("create", "-f", file.toString()))
        .contains("class x has 1 GPUs free, and at most 1 on one node");
  }

  @Test
  void aTenantMayOrderAndDeleteClaimsButNotTouchWhatBerthSets() {
    cluster.add(node("a", 1)).start().add(gpuClass("x"));
    cluster.create(
        """
        {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: all}, rules: [{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]}
        ---
        apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: all}
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: all}
        subjects: [{kind: User, name: tenant}]
        """);
    Config config =
        new ConfigBuilder(cluster.admin().getConfiguration())
            .withImpersonateUsername("tenant")
            .build();
    try (KubernetesClient tenant = new KubernetesClientBuilder().withConfig(config).build()) {
      var claims = Custom.in(tenant, "GPUClaim", cluster.namespace());
      await()
          .ignoreException(KubernetesClientException.class)
          .until(() -> claims.resource(claim("c", "x", 1).build()).create() != null);
      awaitClaim("c", "Bound a");
      PatchContext merge = PatchContext.of(PatchType.JSON_MERGE);
      assertThatThrownBy(
              () ->
                  claims
                      .withName("c")
                      .subresource("status")
                      .patch(merge, "{\"status\":{\"nodeName\":\"b\"}}"))
          .hasMessageContaining("only Berth may change a claim's status");
      assertThatThrownBy(
              () -> claims.withName("c").patch(merge, "{\"metadata\":{\"finalizers\":null}}"))
          .hasMessageContaining("finalizers");
      assertThatThrownBy(
              () ->
                  claims
                      .withName("c")
                      .patch(
                          merge,
                          "{\"metadata\":{\"labels\":{\"berth.dev/template-claim\":\"true\"}}}"))
          .hasMessageContaining("template-claim");
      claims.withName("c").patch(merge, "{\"metadata\":{\"labels\":{\"mine\":\"yes\"}}}");
      claims.withName("c").withPropagationPolicy(DeletionPropagation.FOREGROUND).delete();
    }
    awaitClaim("c", "gone");
  }

  private String kubectl(String... arguments) throws IOException {
    Sandbox sandbox = SharedSandbox.get();
    List<String> command =
        new ArrayList<>(
            List.of(
                sandbox.kubectl().toString(),
                "--kubeconfig",
                sandbox.adminKubeconfig().toString(),
                "--cache-dir",
                "",
                "-n",
                cluster.namespace()));
    command.addAll(List.of(arguments));
    try (InputStream output =
        new ProcessBuilder(command).redirectErrorStream(true).start().getInputStream()) {
      return new String(output.readAllBytes(), StandardCharsets.UTF_8);
    }
  }
}
