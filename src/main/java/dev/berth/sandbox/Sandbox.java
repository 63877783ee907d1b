package dev.berth.sandbox;

import dev.berth.api.Names;
import dev.berth.sandbox.autoscaler.PretendAutoscaler;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.authentication.TokenRequestBuilder;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** A running control plane with Berth's manifests installed, and a kubelet for simulated nodes. */
public final class Sandbox implements AutoCloseable {
  private static final String TENANT = "research";

  private final Teardown teardown;
  private final StateDir dir;
  private final ControlPlane plane;
  private final Path kubectl;
  private final Kubeconfig kubeconfig;
  private final KubernetesClient admin;
  private final Identity webhook;
  private final int webhookPort;
  private Kubelet kubelet;
  private final CompletableFuture<String> failure = new CompletableFuture<>();

  /**
   * Returns once the cluster can be used. It stops on {@link #close} or when the JVM exits.
   *
   * @param progress is told, in a line, of each step that takes a while
   * @throws SandboxException if it cannot start; nothing is left running then
   */
  public static Sandbox start(SandboxOptions options, Consumer<String> progress) {
    Teardown teardown = Teardown.atExit();
    boolean started = false;
    try {
      Sandbox sandbox = new Sandbox(options, progress, teardown);
      started = true;
      return sandbox;
    } catch (IOException | KubernetesClientException e) {
      throw new SandboxException("Cannot start a sandbox in " + options.dir() + ": " + e, e);
    } finally {
      if (!started) {
        teardown.run();
      }
    }
  }

  /** The folder with the API server, which is installed first if need be. Nothing is started. */
  public static Path installKubernetes(
      Path logs, Map<String, String> env, Consumer<String> progress) throws IOException {
    try (Children children = new Children(logs)) {
      return new Programs(env, children, Releases.official(), progress)
          .find(Programs.API_SERVER)
          .resolveSibling("");
    }
  }

  private Sandbox(SandboxOptions options, Consumer<String> progress, Teardown teardown)
      throws IOException {
    this.teardown = teardown;
    dir = teardown.add(StateDir.lock(options.dir()));
    dir.reset();
    Children children = teardown.add(new Children(dir.logs()));
    Programs programs = new Programs(options.env(), children, Releases.official(), progress);
    plane = new ControlPlane(dir, children, programs, options);
    kubectl = plane.program(Programs.KUBECTL);

    progress.accept("Starting etcd and kube-apiserver; logs are in " + dir.logs());
    kubeconfig = plane.startApi();
    Config config = Config.fromKubeconfig(dir.adminKubeconfig().toFile());
    admin = teardown.add(new KubernetesClientBuilder().withConfig(config).build());
    webhook = Identity.create(dir, "webhook");
    webhookPort = Ports.pick();

    progress.accept("Installing Berth's manifests");
    installManifests(options);
    kubeconfig.write(dir.berthKubeconfig(), token(Names.NAMESPACE, "berth"), Names.NAMESPACE);

    progress.accept("Starting kube-scheduler and kube-controller-manager");
    plane.startScheduler();
    kubelet = startKubelet();
    plane.startControllers(admin);
    plane.running().forEach(this::reportDeathOf);
  }

  private KubernetesClient kubeletClient() {
    Config config = Config.fromKubeconfig(plane.kubeconfigOf(ControlPlane.KUBELET).toFile());
    // A client that closes while its WebSockets still say goodbye makes Netty log errors.
    config.setOnlyHttpWatches(true);
    return new KubernetesClientBuilder().withConfig(config).build();
  }

  private void installManifests(SandboxOptions options) throws IOException {
    Manifests manifests = new Manifests(admin);
    List<HasMetadata> objects = new ArrayList<>(manifests.read("k8s"));
    // Berth runs beside this cluster, and not in it.
    objects.removeIf(
        object ->
            Set.of("Deployment", "PodDisruptionBudget", "Service", "ConfigMap")
                .contains(object.getKind()));
    objects.addAll(manifests.read("sandbox/base"));
    if (options.webhook()) {
      objects.forEach(
          new LocalWebhooks(webhookPort, webhook.caBundle(), options.gpuResources())::redirect);
    } else {
      objects.removeIf(LocalWebhooks::isWebhook);
    }
    manifests.apply(objects);
  }

  /** Signs in to the UI, with the right to act. */
  public String operatorToken() {
    return token(Names.NAMESPACE, "sandbox-operator");
  }

  /** That of the fleet's tenant, who may only view the namespace research. */
  public String tenantToken() {
    return token(TENANT, "researcher");
  }

  /** Writes a kubeconfig for that tenant. */
  public Path writeTenantKubeconfig() {
    try {
      kubeconfig.write(dir.tenantKubeconfig(), tenantToken(), TENANT);
    } catch (IOException e) {
      throw new SandboxException("Cannot write " + dir.tenantKubeconfig() + ": " + e.getMessage());
    }
    return dir.tenantKubeconfig();
  }

  private String token(String namespace, String account) {
    return admin
        .serviceAccounts()
        .inNamespace(namespace)
        .withName(account)
        .tokenRequest(
            new TokenRequestBuilder()
                .withNewSpec()
                .withExpirationSeconds(Duration.ofDays(365).toSeconds())
                .endSpec()
                .build())
        .getStatus()
        .getToken();
  }

  private void reportDeathOf(Child child) {
    // Ctrl-C reaches the programs too, and one may die of it before the shutdown hook has begun.
    var unused =
        child
            .process()
            .onExit()
            .thenRunAsync(
                () -> {
                  if (!teardown.hasBegun() && plane.running().contains(child)) {
                    failure.complete(child.obituary());
                  }
                },
                CompletableFuture.delayedExecutor(300, TimeUnit.MILLISECONDS));
  }

  /** Kills the API server, and returns once another answers in its place. */
  public void restartApiServer() {
    plane.restartApi();
    plane.running().forEach(this::reportDeathOf);
  }

  /** The same, with the scheduler and the controller manager. */
  public void restartAllButEtcd() {
    plane.stopSchedulerAndControllers();
    plane.restartApi();
    plane.launchSchedulerAndControllers();
    plane.running().forEach(this::reportDeathOf);
  }

  /**
   * Stops the whole control plane while a step saves or replaces etcd's folder, as for a restore.
   */
  public void whileStopped(Consumer<Path> withEtcd) {
    kubelet.close();
    plane.restartAll(withEtcd);
    kubelet = startKubelet();
    plane.running().forEach(this::reportDeathOf);
  }

  /**
   * Leaves only etcd and the API server, for a cluster that is too large for the rest to fit in
   * memory.
   */
  public void keepOnlyApiServer() {
    kubelet.close();
    plane.stopSchedulerAndControllers();
  }

  private Kubelet startKubelet() {
    Kubelet started = teardown.add(new Kubelet(teardown.add(kubeletClient())));
    started.start();
    return started;
  }

  public Path adminKubeconfig() {
    return dir.adminKubeconfig();
  }

  /** Signs in as Berth's service account, which has only the shipped RBAC. */
  public Path berthKubeconfig() {
    return dir.berthKubeconfig();
  }

  /** One of the control plane's programs, such as kube-scheduler. */
  public Path program(String name) {
    return plane.program(name);
  }

  public Path kubectl() {
    return kubectl;
  }

  /** The port on 127.0.0.1 where the API server expects Berth's webhook. */
  public int webhookPort() {
    return webhookPort;
  }

  public Path webhookCert() {
    return webhook.cert();
  }

  public Path webhookKey() {
    return webhook.key();
  }

  /** The admin's client. The sandbox uses it too, and closes it. */
  public KubernetesClient admin() {
    return admin;
  }

  /** Adds a dozen simulated nodes, their GPU classes, and tenants with budgets. */
  public void installFleet() {
    Manifests manifests = new Manifests(admin);
    manifests.apply(manifests.read("sandbox/tenants"));
    try {
      // Only a create keeps the status that a node is sent with.
      Stream.concat(Fleet.nodes().stream(), manifests.read("sandbox/devices").stream())
          .forEach(object -> admin.resource(object).create());
    } catch (KubernetesClientException e) {
      throw new SandboxException("Cannot create the fleet: " + e.getMessage(), e);
    }
  }

  /** Plays the node autoscaler of this name until the sandbox is closed. */
  public void playAutoscaler(String provider) {
    teardown.add(new PretendAutoscaler(admin, provider, Duration.ofSeconds(1)));
  }

  /** Adds the demo workloads. They need the fleet, and a Berth that answers its webhook. */
  public void installDemo() {
    Manifests manifests = new Manifests(admin);
    manifests.apply(manifests.read("sandbox/demo"));
  }

  /** Completes, with a message fit to print, if a program dies before the sandbox is closed. */
  public CompletableFuture<String> failure() {
    return failure;
  }

  @Override
  public void close() {
    teardown.run();
  }
}
