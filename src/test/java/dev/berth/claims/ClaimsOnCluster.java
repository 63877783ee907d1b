package dev.berth.claims;

import static dev.berth.testing.TestCluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.testing.Custom;
import dev.berth.testing.TestCluster;
import dev.berth.testing.Yaml;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The real control plane, with the words that tests of claims use. */
abstract class ClaimsOnCluster {
  /** Not among the GPU resources of the settings, so only its class makes it one. */
  static final String A10 = "nvidia.com/GA102GL_A10";

  @RegisterExtension final TestCluster cluster = new TestCluster();

  GenericKubernetesResource read(String kind, String name) {
    return Custom.in(cluster.admin(), kind, cluster.namespace()).withName(name).get();
  }

  void patch(String kind, String name, String yaml) {
    Custom.in(cluster.admin(), kind, cluster.namespace())
        .withName(name)
        .patch(PatchContext.of(PatchType.JSON_MERGE), Yaml.json(yaml).encode());
  }

  void delete(String kind, String name) {
    Custom.in(cluster.admin(), kind, cluster.namespace()).withName(name).delete();
  }

  /** Waits for a claim's phase, node and reason for waiting, such as "Lost a Capacity". */
  void awaitClaim(String name, String state) {
    eventually(
        () -> assertThat(state(read("GPUClaim", name))).as("claim %s", name).isEqualTo(state));
  }

  void awaitStatus(String kind, String name, String field, Object value) {
    eventually(() -> assertThat(read(kind, name).<Object>get("status", field)).isEqualTo(value));
  }

  static String state(GenericKubernetesResource claim) {
    return claim == null
        ? "gone"
        : Stream.<String>of(
                claim.get("status", "phase"),
                claim.get("status", "nodeName"),
                claim.get("status", "conditions", 0, "reason"))
            .filter(Objects::nonNull)
            .collect(Collectors.joining(" "));
  }

  void cordon(String node, boolean cordoned) {
    cluster
        .admin()
        .nodes()
        .withName(node)
        .patch(
            PatchContext.of(PatchType.JSON_MERGE),
            "{\"spec\":{\"unschedulable\":" + cordoned + "}}");
  }

  void setReady(String node, boolean ready) {
    String condition =
        "{type: Ready, status: '%s', lastTransitionTime: '%s'}"
            .formatted(ready ? "True" : "False", Instant.now().truncatedTo(ChronoUnit.SECONDS));
    cluster
        .admin()
        .nodes()
        .withName(node)
        .subresource("status")
        .patch(
            PatchContext.of(PatchType.JSON_MERGE),
            Yaml.json("status: {conditions: [" + condition + "]}").encode());
  }

  static String example(String name) throws IOException {
    return Files.readString(Path.of("docs/examples", name));
  }
}
