package dev.berth.plan;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.config.Settings;
import dev.berth.kube.manifests.Document;
import dev.berth.kube.manifests.Scenario;
import dev.berth.testing.Cli;
import dev.berth.testing.Dra;
import dev.berth.testing.Yaml;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Plans from files alone. */
class PlanTest {
  private static final String NODE =
      "{apiVersion: v1, kind: Node, metadata: {name: %s}, status: {allocatable: {cpu: 8, nvidia.com/gpu: %d}}}\n---\n";
  private static final String SPEC =
      "{containers: [{name: c, resources: {limits: {nvidia.com/gpu: %s}}}]}";
  private static final String POD =
      "{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: " + SPEC + "}\n---\n";

  @TempDir Path dir;

  private Cli plan(String text, String... flags) throws IOException {
    Files.writeString(dir.resolve("in.yaml"), text);
    return Cli.run(
        Stream.concat(
                Stream.of("plan", "--offline", "-o", "json", "-f", dir.toString()),
                Stream.of(flags))
            .toArray(String[]::new));
  }

  @Test
  void workloadsClaimsAndBudgetsAreRehearsedInTheirOrder() throws IOException {
    Cli plan =
        plan(
            NODE.formatted("a", 8)
                + """
                {apiVersion: berth.dev/v1alpha1, kind: GPUBudget, metadata: {name: default}, spec: {limits: {total: 4}}}
                ---
                {apiVersion: apps/v1, kind: Deployment, metadata: {name: d}, spec: {replicas: 2, template: {spec: %s}}}
                ---
                apiVersion: batch/v1
                kind: Job
                metadata: {name: j}
                spec: {parallelism: 2, template: {metadata: {annotations: {berth.dev/topology-required: kubernetes.io/hostname}}, spec: %1$s}}
                ---
                {apiVersion: berth.dev/v1alpha1, kind: GPUClaim, metadata: {name: c}, spec: {className: c, count: 1}}
                ---
                {apiVersion: v1, kind: Service, metadata: {name: s}}
                ---
                """
                    .formatted(SPEC.formatted(1))
                + Files.readString(Path.of("docs/examples/class.yaml"))
                    .replace("name: l4", "name: c")
                    .replaceAll("(?s)  nodeSelector.*", ""));
    assertThat(plan.items("placed")).containsExactly("d-0 a", "d-1 a", "c a");
    assertThat(plan.items("waiting")).containsExactly("j-0 Budget", "j-1 Budget");
    assertThat(plan.items("ignored")).containsExactly("s ");
  }

  @Test
  void theDocumentedDraPodIsPlacedOnlyIfItsDriverIsListed() throws IOException {
    String manifests =
        Stream.concat(
                Stream.of(
                        Dra.draNode("a").build(),
                        Dra.gpus("a", 1).build(),
                        Dra.deviceClasses().get(0).build())
                    .map(each -> Yaml.json(each).encode()),
                Stream.of(
                    Files.readString(Path.of("docs/examples/dra-class.yaml")),
                    Files.readString(Path.of("docs/examples/dra-pod.yaml"))))
            .collect(Collectors.joining("\n---\n", "---\n", "\n"));

    assertThat(plan(manifests, "--set", Dra.SETTING).items("placed")).containsExactly("dra-pod a");
    assertThat(plan(manifests).out()).contains("since gpuDrivers is empty");
  }

  @ParameterizedTest
  @ValueSource(strings = {"'a' + 'b' == ''", "cel.bind(a, [1], a == a)", "[1].all(a, true)"})
  void aQuestionWithATimeLimitTakesNoSelectorThatCouldGrow(String selector) {
    Document template =
        new Document(
            "input",
            Yaml.json(
                Dra.template("t", Dra.request("gpu", Dra.GPU, Dra.selecting(selector))).build()));
    Scenario scenario =
        new Scenario(List.of(), Settings.load(null, List.of(Dra.SETTING)), Instant.EPOCH);
    scenario.add(template, "team");

    assertThatThrownBy(() -> scenario.within(Duration.ofMinutes(1)).add(template, "team"))
        .hasMessageContaining("use the command line");
  }

  @Test
  void removingANodeMovesWhatAControllerWouldMakeAgainAndLosesTheRest() throws IOException {
    String running =
        """
        - apiVersion: v1
          kind: Pod
          metadata: {name: %s, uid: %1$s, ownerReferences: [%s], annotations: {berth.dev/node: a}}
          spec:
            nodeName: a
            containers: [{name: c, resources: {limits: {nvidia.com/gpu: 1}}}]
            affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [a]}]}]}}}
        """;
    String cluster =
        NODE.formatted("a", 2)
            + NODE.formatted("b", 1)
            + "apiVersion: v1\nkind: List\nitems:\n"
            + running.formatted("bare", "")
            + running.formatted(
                "owned",
                "{apiVersion: apps/v1, kind: ReplicaSet, name: r, uid: r, controller: true}");
    Cli plan = plan(cluster, "--remove", "a");
    assertThat(plan.items("moved")).containsExactly("owned b");
    assertThat(plan.items("lost")).containsExactly("bare NodeRemoved");
    assertThat(plan(cluster, "--remove", "a", "--cordon", "b").items("waiting"))
        .containsExactly("owned Capacity");
    assertThat(plan(cluster, "--cordon", "z").err()).contains("there is no node z");
  }

  @Test
  void jsonWithTabsABomAndSeveralDocumentsIsRead() throws IOException {
    String node = Yaml.json(NODE.formatted("a", 1).replace("---", "")).encodePrettily();
    String pods =
        "{\"apiVersion\": \"v1\", \"kind\": \"PodList\", \"items\": [{\"metadata\": {\"name\": \"p\"}, \"spec\": %s}]}"
            .formatted(Yaml.json(SPEC.formatted(1)).encode().replace("/", "\\/"));
    assertThat(
            plan(("\uFEFF" + node + "\n" + pods).replace("  ", "\t").replace("\n", "\r\n"))
                .items("placed"))
        .containsExactly("p a");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
      in.yaml:3: the object has no kind               | {apiVersion: v1, metadata: {name: p}}
      in.yaml:3: the Pod has no metadata.name         | {apiVersion: v1, kind: Pod}
      in.yaml:3: Pod p: has no containers             | {apiVersion: v1, kind: Pod, metadata: {name: p}}
      in.yaml:3: Pod p: spec.containers is missing    | {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: 1}}
      in.yaml:3: Pod p: limits of cpu is "many"       | {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{resources: {limits: {cpu: many}}}]}}
      in.yaml:3: Deployment d: has 99999 pods         | {apiVersion: apps/v1, kind: Deployment, metadata: {name: d}, spec: {replicas: 99999}}
      in.yaml:3: is not a Kubernetes object           | hello
      in.yaml:3: expected                             | {a: b
      """)
  void anErrorNamesTheFileAndTheLine(String message, String document) throws IOException {
    Cli plan = plan(POD.formatted("fine", 1) + document);
    assertThat(plan.code()).isEqualTo(2);
    assertThat(plan.err()).contains(message);
  }

  @Test
  void aliasesThatUnfoldIntoMillionsAreRefused() throws IOException {
    String levels =
        IntStream.range(1, 25)
            .mapToObj(i -> "a%d: &a%1$d [*a%d, *a%2$d]\n".formatted(i, i - 1))
            .collect(Collectors.joining());
    assertThat(plan("a0: &a0 [x]\n" + levels).err()).contains("aliases");
  }
}
