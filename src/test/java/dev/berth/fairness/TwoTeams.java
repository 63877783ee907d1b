package dev.berth.fairness;

import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.testing.Calls;
import dev.berth.testing.Custom;
import dev.berth.testing.TestCluster;
import dev.berth.testing.TestPod;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.apps.ReplicaSetBuilder;
import io.fabric8.kubernetes.client.utils.Serialization;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Two namespaces on the real control plane. The first letter of a pod's name says whose it is. */
abstract class TwoTeams {
  @RegisterExtension final TestCluster cluster = new TestCluster();
  String teamA;
  String teamB;

  @BeforeEach
  void makeTheNamespaces() {
    teamA = cluster.namespace();
    teamB = cluster.newNamespace();
  }

  /** Victims have no least run time, unless a setting gives them one. */
  static String[] settings(String... more) {
    return Stream.concat(Stream.of("fairness.minRunTime=0s"), Stream.of(more))
        .toArray(String[]::new);
  }

  String namespaceOf(String name) {
    return name.startsWith("a") ? teamA : teamB;
  }

  /** Starts Berth on a node of four GPUs, which the first team then fills. */
  void lendAll(Custom budgetA, Custom budgetB, String... settings) {
    cluster.add(node("n", 4)).add(budgetA, budgetB).start(settings(settings));
    run("a1", "a2", "a3", "a4");
  }

  /** Runs pods of one GPU, one after the other. */
  void run(String... names) {
    run(pod -> pod.gpus(1), names);
  }

  void run(UnaryOperator<TestPod> shape, String... names) {
    for (String name : names) {
      submit(shape, name);
      eventually(() -> assertThat(podsOf(name)).anyMatch(TestCluster::isRunning));
    }
  }

  void submit(String... names) {
    submit(pod -> pod.gpus(1), names);
  }

  /** Each pod has a ReplicaSet of its own, which makes it again. */
  void submit(UnaryOperator<TestPod> shape, String... names) {
    for (String name : names) {
      Pod pod = shape.apply(pod(name)).labelled("app", name).build();
      cluster.create(
          Serialization.asYaml(
              new ReplicaSetBuilder()
                  .withNewMetadata()
                  .withName(name)
                  .withNamespace(namespaceOf(name))
                  .endMetadata()
                  .withNewSpec()
                  .withNewSelector()
                  .addToMatchLabels("app", name)
                  .endSelector()
                  .withNewTemplate()
                  .withMetadata(pod.getMetadata())
                  .withSpec(pod.getSpec())
                  .endTemplate()
                  .endSpec()
                  .build()));
    }
  }

  /** Ends a pod for good. */
  void finish(String name) {
    cluster.admin().apps().replicaSets().inNamespace(namespaceOf(name)).withName(name).delete();
  }

  /** Makes a PriorityClass, and returns the shape of a pod of one GPU in it. */
  UnaryOperator<TestPod> withPriority(int value, String policy) {
    String name = teamA + "-" + policy.toLowerCase(Locale.ROOT);
    cluster.create(
        "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: %s}, value: %d, preemptionPolicy: %s}"
            .formatted(name, value, policy));
    return pod -> pod.gpus(1).spec("priorityClassName: " + name);
  }

  List<Pod> podsOf(String name) {
    return cluster
        .admin()
        .pods()
        .inNamespace(namespaceOf(name))
        .withLabel("app", name)
        .list()
        .getItems();
  }

  /** The message of a pod's condition, once it waits for this reason. */
  String awaitWaiting(String name, String reason) {
    AtomicReference<String> message = new AtomicReference<>();
    eventually(
        () ->
            assertThat(podsOf(name).stream().flatMap(pod -> TestCluster.waiting(pod).stream()))
                .anySatisfy(
                    why -> {
                      assertThat(why.getReason()).isEqualTo(reason);
                      message.set(why.getMessage());
                    }));
    return message.get();
  }

  /**
   * Waits until exactly these run, each other pod has its reason to wait, and no preemption is
   * left.
   */
  void awaitAtRest(String... running) {
    eventually(
        () -> {
          List<Pod> pods =
              Stream.of(teamA, teamB)
                  .flatMap(
                      team -> cluster.admin().pods().inNamespace(team).list().getItems().stream())
                  .toList();
          assertThat(pods).noneMatch(Pod::isMarkedForDeletion);
          assertThat(pods)
              .filteredOn(TestCluster::isRunning)
              .extracting(pod -> appOf(pod.getMetadata().getName()))
              .containsExactlyInAnyOrder(running);
          assertThat(pods)
              .allMatch(
                  pod ->
                      TestCluster.isRunning(pod)
                          || TestCluster.waiting(pod)
                              .filter(why -> !why.getReason().equals("Preempting"))
                              .isPresent());
          assertThat(
                  Stream.of(teamA, teamB)
                      .flatMap(
                          team ->
                              cluster
                                  .admin()
                                  .apps()
                                  .replicaSets()
                                  .inNamespace(team)
                                  .list()
                                  .getItems()
                                  .stream()))
              .allMatch(
                  set -> pods.stream().anyMatch(pod -> pod.hasOwnerReferenceFor(set)),
                  "has its pod");
          assertThat(records()).isEmpty();
        });
  }

  List<GenericKubernetesResource> records() {
    return Custom.in(cluster.admin(), "GPUPreemption", "").list().getItems();
  }

  GenericKubernetesResource stored(String budget) {
    return Custom.in(cluster.admin(), "GPUBudget", "").withName(budget).get();
  }

  double gpuHours(String budget) {
    return Optional.ofNullable(stored(budget).<Number>get("status", "usage", "gpuHours"))
        .orElse(0)
        .doubleValue();
  }

  /** The tenants' pods that Berth has deleted or evicted, once for each time. */
  List<String> victims() {
    return cluster.proxy().calls().stream()
        .filter(
            call ->
                call.status() / 100 == 2
                    && call.path().contains("/pods/")
                    && !call.path().contains(TestCluster.RESERVATIONS))
        .filter(
            Calls.DELETE.or(
                Calls.of("POST", "/eviction")
                    .and(call -> !(call.query() + call.body()).contains("dryRun"))))
        .map(call -> appOf(call.path().replaceFirst(".*/pods/", "")))
        .toList();
  }

  private static String appOf(String pod) {
    return pod.split("[-/]", 2)[0];
  }
}
