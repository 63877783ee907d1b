package dev.berth.setup;

import static dev.berth.testing.Custom.claim;
import static dev.berth.testing.Custom.gpuClass;
import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.Names;
import dev.berth.cli.Controller;
import dev.berth.config.Settings;
import dev.berth.kube.calls.Webhooks;
import dev.berth.kube.client.ApiType;
import dev.berth.testing.Cli;
import dev.berth.testing.Custom;
import dev.berth.testing.Http;
import dev.berth.testing.LongRun;
import dev.berth.testing.OwnSandbox;
import dev.berth.testing.Promises;
import dev.berth.testing.Tools;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.awaitility.core.ThrowingRunnable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * An installation from start to end. Berth runs beside the cluster, and its Service's name leads to
 * it.
 */
class InstallIT {
  private final int port = OwnSandbox.freePort();
  @TempDir Path dir;
  private OwnSandbox own;

  @BeforeEach
  void startAClusterWithoutBerth() {
    own = new OwnSandbox(dir, false);
    own.kubectl("delete", "-f", "k8s/berth.yaml", "--ignore-not-found");
  }

  @AfterEach
  void stopIt() {
    own.close();
  }

  @Test
  void theManifestInstallsRotatesItsCertificateAndComesOutAgain() {
    assertThat(berth("doctor").out())
        .contains(
            "missing: CustomResourceDefinition",
            "so no pod is gated",
            "no replica leads",
            "no node offers nvidia.com/gpu",
            "fix: ");
    assertThat(own.kubectl("apply", "-f", "k8s/berth.yaml")).doesNotContain("Warning");
    // The namespace enforces the restricted profile.
    eventually(
        () ->
            assertThat(own.admin.pods().inNamespace(Names.NAMESPACE).list().getItems()).hasSize(2));
    leadTheServiceHere();
    own.admin.resource(node("a", 2).tainted("gpu").build()).create();
    eventually(() -> assertThat(berth("doctor").out()).contains("GPU pods cannot be created"));

    try (Controller berth =
        start(
            "admission.rotateEvery=2s",
            "topology.levels=rack",
            "sharing.runtimeClassName=absent")) {
      eventually(
          () ->
              assertThat(berth("doctor").out())
                  .contains(
                      "it gates GPU pods",
                      "no RuntimeClass absent",
                      "for lack of the label rack",
                      "gpu-memory can go to a"));
      assertThat(berth("doctor").code()).isEqualTo(1);
      assertThat(Http.get(berth.httpPort(), "/readyz")).startsWith("200");
      admitsPodsThroughThreeRotations();
    }
    try (Controller berth = start()) {
      eventually(() -> assertThat(berth("doctor", "-o=json").json().getBoolean("ok")).isTrue());
      followsTheClassesAlsoAfterAnEdit();
      uninstalls(berth);
    }
    try (Controller again = start("admission.enabled=false")) {
      again.leading().orTimeout(90, TimeUnit.SECONDS).join();
    }
    own.kubectl("delete", "clusterrolebinding", "berth");
    eventually(
        () ->
            assertThat(berth("doctor").out())
                .contains("Berth's account may not get pods, patch pods"));
  }

  @Test
  @LongRun
  void helmInstallsAnObserverAndUpgradesItToAControllerThatOutlivesTheApiServer() {
    helm("install", "berth", "k8s", "--set=settings.mode=observe");
    assertThat(
            own.admin
                .admissionRegistration()
                .v1()
                .mutatingWebhookConfigurations()
                .list()
                .getItems())
        .isEmpty();
    try (Controller observer = start("mode=observe")) {
      observer.synced().orTimeout(90, TimeUnit.SECONDS).join();
      assertThat(berth("doctor", "--set=mode=observe").code()).isZero();
    }

    helm("upgrade", "berth", "k8s", "--set=settings.mode=enforce");
    leadTheServiceHere();
    try (Controller berth = start()) {
      berth.leading().orTimeout(90, TimeUnit.SECONDS).join();
      eventually(() -> assertThat(berth("doctor")).matches(doctor -> doctor.code() == 0));

      own.sandbox.restartApiServer();
      eventually(
          () -> own.admin.resource(pod("p").gpus(1).in("default").build()).create(),
          KubernetesClientException.class);
      eventually(() -> assertThat(own.kubectl("get", "pod/p", "-o=json")).contains(Names.WAITING));
    }
  }

  private void admitsPodsThroughThreeRotations() {
    Set<String> certificates = new HashSet<>();
    // Only an assertion is tried again, so one refused pod fails the test.
    eventually(
        () -> {
          assertThat(
                  own.admin
                      .resource(pod("p").gpus(1).in("default").build())
                      .dryRun()
                      .create()
                      .getSpec()
                      .getSchedulingGates())
              .hasSize(1);
          certificates.add(
              own.admin
                  .secrets()
                  .inNamespace(Names.NAMESPACE)
                  .withName(Webhooks.SECRET_KEY.name())
                  .get()
                  .getData()
                  .get("tls.crt"));
          assertThat(certificates).hasSizeGreaterThan(4);
        });
  }

  private void followsTheClassesAlsoAfterAnEdit() {
    Custom.in(own.admin, "GPUClass", "")
        .resource(gpuClass("mi300").resource("amd.com/gpu").build())
        .create();
    ThrowingRunnable matches =
        () ->
            assertThat(own.kubectl("get", "mutatingwebhookconfiguration/berth", "-o=json"))
                .contains("['amd.com/gpu', 'nvidia.com/gpu']");
    eventually(matches);
    own.kubectl(
        "apply", "-f", "k8s/berth.yaml", "--prune=false", "--selector=!app.kubernetes.io/name");
    eventually(matches);
    leadTheServiceHere();
  }

  private void uninstalls(Controller berth) {
    String tolerant = "tolerations: [{key: gpu, operator: Exists}]";
    Custom.in(own.admin, "GPUClass", "")
        .resource(
            gpuClass("h100")
                .spec("tolerations", List.of(Map.of("key", "gpu", "operator", "Exists")))
                .build())
        .create();
    eventually(
        () ->
            own.admin
                .resource(pod("running").in("default").fraction("0.5").spec(tolerant).build())
                .create(),
        KubernetesClientException.class);
    Custom.in(own.admin, "GPUClaim", "default").resource(claim("c", "h100", 1).build()).create();
    eventually(
        () ->
            assertThat(own.kubectl("get", "pod/running", "gpuclaim/c"))
                .contains("Running", "Bound"));
    Stream.of(pod("whole").gpus(1), pod("share").fraction("0.9"))
        .forEach(pod -> own.admin.resource(pod.in("default").spec(tolerant).build()).create());
    eventually(() -> assertThat(Promises.unsettled(own.admin)).isEmpty());
    String running = own.kubectl("get", "pod/running", "-o=json");

    assertThat(berth("uninstall", "--dry-run").out())
        .contains(
            "would delete MutatingWebhookConfiguration berth",
            "would remove the gate of pod default/whole",
            "would remove the finalizer of class h100",
            "would remove the finalizer of claim default/c");
    assertThat(berth("doctor").code()).isZero();
    assertThat(own.kubectl("get", "pod/whole")).contains("SchedulingGated");

    Cli uninstall = berth("uninstall");
    assertThat(uninstall.code()).as(uninstall.err()).isZero();
    assertThat(uninstall.out())
        .contains("Delete them: default/share", "Keep the namespace kai-resource-reservation");
    eventually(() -> assertThat(own.kubectl("get", "pod/whole")).contains("Running"));
    assertThat(own.kubectl("get", "pod/running", "-o=json")).isEqualTo(running);
    assertThat(own.kubectl("get", "pods,gpuclaims,gpuclasses", "-o=json"))
        .doesNotContain(Names.GATE, Names.WAITING, "-protection");
    assertThat(Http.get(berth.httpPort(), "/metrics")).contains("berth_leader 0.0");
    assertThat(berth("uninstall").out()).doesNotContain("done:");
  }

  /**
   * No kube-proxy runs here. The API server still checks the certificate against the Service's
   * name.
   */
  private void leadTheServiceHere() {
    own.kubectl(
        "patch",
        "service/berth",
        "-n",
        Names.NAMESPACE,
        "--type=merge",
        "-p",
        "spec: {type: ExternalName, externalName: 127.0.0.1}");
    for (ApiType type : Webhooks.CONFIGURATIONS) {
      own.kubectl(
          "patch",
          type.plural(),
          "berth",
          "--type=json",
          "-p",
          "[{op: add, path: /webhooks/0/clientConfig/service/port, value: %d}, {op: add, path: /webhooks/1/clientConfig/service/port, value: %1$d}]"
              .formatted(port));
    }
  }

  /** With the settings that the installation gives its replicas. */
  private Controller start(String... more) {
    List<String> given =
        Stream.concat(
                Stream.of(
                    "http.host=127.0.0.1",
                    "http.port=0",
                    "admission.host=127.0.0.1",
                    "admission.port=" + port),
                Stream.of(more))
            .toList();
    try {
      Path file =
          Files.writeString(
              dir.resolve("installed.yaml"),
              own.admin
                  .configMaps()
                  .inNamespace(Names.NAMESPACE)
                  .withName("berth")
                  .get()
                  .getData()
                  .get("berth.yaml"));
      String token = own.kubectl("create", "token", "berth", "-n", Names.NAMESPACE).strip();
      Path kubeconfig =
          Files.writeString(
              dir.resolve("installed.kubeconfig"),
              Files.readString(own.sandbox.berthKubeconfig())
                  .replaceFirst("token: .*", "token: " + token));
      return Controller.start(Settings.load(file, given), kubeconfig, null);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private Cli berth(String... arguments) {
    return Cli.run(withAdmin(arguments).toArray(String[]::new));
  }

  private void helm(String... arguments) {
    Tools.run(Tools.find("helm"), "", withAdmin(arguments));
  }

  private List<String> withAdmin(String... arguments) {
    return Stream.concat(
            Stream.of(arguments), Stream.of("--kubeconfig=" + own.sandbox.adminKubeconfig()))
        .toList();
  }
}
