package dev.berth.node;

import static dev.berth.testing.TestCluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.Names;
import dev.berth.kube.client.Connections;
import dev.berth.sandbox.Sandbox;
import dev.berth.sandbox.SandboxOptions;
import dev.berth.testing.Cli;
import dev.berth.testing.SharedSandbox;
import dev.berth.testing.TestNode;
import dev.berth.testing.TestPod;
import dev.berth.testing.Tools;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import io.vertx.core.Vertx;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * A cluster of two real nodes with four pretend GPUs each, labelled and set up as by NVIDIA's GPU
 * Operator. The scripts in {@code src/test/node} run it in namespaces of its own.
 */
public final class RealNodes implements AutoCloseable {
  static final List<String> NODES = List.of("gpu-1", "gpu-2");
  static final String BUSYBOX = "local/busybox:1";

  private static final Path SCRIPTS = Path.of("src/test/node").toAbsolutePath();
  private static final Path CACHE = SandboxOptions.defaultDir(System.getenv()).getParent();
  private static final Path TOOLS = CACHE.resolve("tools/node");
  private static final int NOT_ALLOWED = 77;

  final Path dir;
  final KubernetesClient admin;
  final Map<String, DevicePlugin> plugins = new HashMap<>();

  private final Path kubernetes;
  private final Process cluster;
  private final ApiRelay relay;
  private final Vertx vertx = Vertx.vertx();

  /** Skips the test, and says why, where this machine cannot run nodes. */
  static RealNodes start() throws IOException {
    Tools.find("helm");
    Tools.require(
        Files.isDirectory(TOOLS),
        "there is no containerd; on Debian, src/test/node/get-tools unpacks it");

    Path kubernetes = kubernetesFolder();
    Tools.require(
        Files.exists(kubernetes.resolve("kubelet")), "there is no kubelet in " + kubernetes);
    return new RealNodes(kubernetes);
  }

  private RealNodes(Path kubernetes) throws IOException {
    this.kubernetes = kubernetes;
    Path busybox = buildImages();
    dir = Files.createTempDirectory("berth-nodes");
    cluster =
        new ProcessBuilder(
                SCRIPTS.resolve("up").toString(),
                dir.toString(),
                kubernetes.toString(),
                TOOLS.toString(),
                busybox.toString(),
                Path.of("target/berth-image.tar").toAbsolutePath().toString())
            .redirectErrorStream(true)
            .start();
    String said =
        cluster.inputReader().lines().filter(line -> line.equals("Ready")).findFirst().orElse("");
    if (said.isEmpty()) {
      int code = cluster.onExit().join().exitValue();
      Tools.require(code != NOT_ALLOWED, "this user may not make namespaces and map ids into them");
      throw new IllegalStateException(
          "the cluster ended with code " + code + "; see " + dir.resolve("logs"));
    }
    relay =
        new ApiRelay(
            List.of(
                "nsenter",
                "--net",
                "--target",
                Long.toString(processes("kube-apiserver").findAny().orElseThrow().pid()),
                TOOLS.resolve("bin/busybox").toString(),
                "nc",
                "127.0.0.1",
                "443"));
    Files.writeString(
        kubeconfig(),
        Files.readString(dir.resolve("admin.conf")).replace(":443", ":" + relay.port()));
    admin = Connections.open(kubeconfig(), null);
    NODES.forEach(
        node ->
            plugins.put(
                node,
                new DevicePlugin(
                    vertx,
                    node,
                    4,
                    dir.resolve(node + "/device-plugins"),
                    dir.resolve("scripts/nvidia-smi"))));
  }

  private static Path kubernetesFolder() throws IOException {
    Path logs = Files.createTempDirectory("berth-install");
    Path folder = Sandbox.installKubernetes(logs, System.getenv(), System.err::println);
    SharedSandbox.delete(logs);
    return folder;
  }

  /** Builds Berth's image as a user does, but on a base that needs no registry. */
  private static Path buildImages() {
    Path images = Path.of("target/base-images").toAbsolutePath();
    Tools.run(
        SCRIPTS.resolve("base-images"),
        "",
        List.of(images.toString(), TOOLS.toString(), System.getProperty("java.home")));
    Tools.run(
        Tools.find("mvn"),
        "",
        List.of(
            "--batch-mode",
            "--quiet",
            "jib:buildTar",
            "-Dimage.base=tar://" + images.resolve("java.tar")));
    return images.resolve("busybox.tar");
  }

  /** Does what NVIDIA's chart would, as far as Berth can tell, and waits for the GPUs. */
  void installGpuOperator() {
    kubectl("apply", "-f", "src/test/resources/gpu-operator-crd.yaml");
    kubectl("wait", "--for=condition=Established", "crd/clusterpolicies.nvidia.com");
    kubectl(
        "apply",
        "-f",
        "src/test/resources/gpu-operator.yaml",
        "-f",
        "src/main/resources/sandbox/base/runtime-class.yaml");
    for (String node : NODES) {
      awaitGpus(node, 4);
      admin
          .nodes()
          .withName(node)
          .patch(
              PatchContext.of(PatchType.JSON_MERGE),
              JsonObject.of("metadata", JsonObject.of("labels", TestNode.OPERATOR_LABELS))
                  .encode());
    }
  }

  void awaitBerth() {
    kubectl("-n", Names.NAMESPACE, "rollout", "status", "deployment/berth", "--timeout=3m");
    eventually(() -> assertThat(berth("doctor")).matches(doctor -> doctor.code() == 0));
  }

  /** The pod in the namespace default, with an image that the nodes have. */
  static Pod runnable(TestPod given) {
    Pod pod = given.in("default").build();
    pod.getSpec().getContainers().forEach(container -> container.setImage(BUSYBOX));
    return pod;
  }

  void awaitGpus(String name, int healthy) {
    eventually(
        () -> {
          Node node = admin.nodes().withName(name).get();
          assertThat(node).as("node %s; logs are in %s", name, dir).isNotNull();
          assertThat(node.getStatus().getAllocatable())
              .containsEntry("nvidia.com/gpu", new Quantity(Integer.toString(healthy)));
        });
  }

  /** Kills a node's kubelet, and returns once another has started. */
  void restartKubelet(String node) {
    Supplier<Optional<ProcessHandle>> kubelet =
        () ->
            processes("kubelet")
                .filter(each -> each.info().commandLine().orElse("").contains(node + ".conf"))
                .findAny();
    ProcessHandle old = kubelet.get().orElseThrow();
    old.destroyForcibly();
    eventually(() -> assertThat(kubelet.get()).isPresent().get().isNotEqualTo(old));
  }

  /** The cluster's processes that run this program. */
  Stream<ProcessHandle> processes(String program) {
    return cluster
        .descendants()
        .filter(each -> each.info().command().orElse("").endsWith("/" + program));
  }

  Stream<ProcessHandle> processes() {
    return cluster.descendants();
  }

  Path kubeconfig() {
    return dir.resolve("kubeconfig");
  }

  String kubectl(String... arguments) {
    return kubectlWith("", arguments);
  }

  void apply(String manifest) {
    kubectlWith(manifest, "apply", "-f", "-");
  }

  private String kubectlWith(String input, String... arguments) {
    return Tools.run(
        kubernetes.resolve("kubectl"),
        input,
        asAdmin(
            Stream.concat(
                Stream.of("--cache-dir=" + dir.resolve("kubectl-cache")), Stream.of(arguments))));
  }

  void helm(String... arguments) {
    Tools.run(Tools.find("helm"), "", asAdmin(Stream.of(arguments)));
  }

  Cli berth(String command, String... flags) {
    return Cli.run(
        Stream.concat(Stream.of(command), asAdmin(Stream.of(flags)).stream())
            .toArray(String[]::new));
  }

  private List<String> asAdmin(Stream<String> arguments) {
    return Stream.concat(Stream.of("--kubeconfig=" + kubeconfig()), arguments).toList();
  }

  @Override
  public void close() throws IOException {
    admin.close();
    relay.close();
    vertx.close().await();
    cluster.getOutputStream().close();
    cluster.onExit().join();
    SharedSandbox.delete(dir);
  }

  /** Runs the cluster, without Berth, to try things by hand. */
  public static void main(String[] arguments) throws IOException {
    try (RealNodes nodes = start()) {
      nodes.installGpuOperator();
      System.out.printf(
          "export KUBECONFIG=%s PATH=$PATH:%s%nThe nodes have the images berth:0.1.0 and %s. Enter stops them.%n",
          nodes.kubeconfig(), nodes.kubernetes, BUSYBOX);
      var unused = System.in.read();
    }
  }
}
