package dev.berth.sandbox;

import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** Runs etcd and the three Kubernetes programs, with the flags that suit a cluster of fakes. */
final class ControlPlane {
  private static final Duration PATIENCE = Duration.ofMinutes(2);
  private static final int PORT_ATTEMPTS = 3;
  private static final String GOGC = "GOGC";

  /** One user stands for all simulated kubelets. */
  static final String KUBELET = "sandbox-kubelet";

  private static final String SCHEDULER_CONFIG =
      """
      apiVersion: kubescheduler.config.k8s.io/v1
      kind: KubeSchedulerConfiguration
      leaderElection:
        leaderElect: false
      clientConnection:
        kubeconfig: '%s'
        qps: 5000
        burst: 5000
      """;

  private final StateDir dir;
  private final Children children;
  private final Map<String, String> goSettings;
  private final String featureGates;
  private final Map<String, Path> paths = new LinkedHashMap<>();
  private final List<Child> running = new CopyOnWriteArrayList<>();
  private final Map<String, Supplier<Child>> starters = new LinkedHashMap<>();

  ControlPlane(StateDir dir, Children children, Programs programs, SandboxOptions options) {
    Map<String, String> env = options.env();
    featureGates = options.featureGates();
    goSettings = env.containsKey(GOGC) ? Map.of(GOGC, env.get(GOGC)) : Map.of();
    this.dir = dir;
    this.children = children;
    paths.put(Programs.ETCD, programs.find(Programs.ETCD));
    Programs.KUBERNETES.forEach(name -> paths.put(name, programs.find(name)));
  }

  Path program(String name) {
    return Objects.requireNonNull(paths.get(name));
  }

  List<Child> running() {
    return List.copyOf(running);
  }

  /** Starts etcd and the API server, and writes the admin's kubeconfig. */
  Kubeconfig startApi() throws IOException {
    for (int attempt = 1; ; attempt++) {
      try {
        return startApiOnNewPorts();
      } catch (SandboxException e) {
        // Anyone may bind a port between our picking it and the program's start.
        if (attempt == PORT_ATTEMPTS || running.stream().noneMatch(Child::lostItsPort)) {
          throw e;
        }
        running.forEach(child -> Children.kill(child.process()));
        running.clear();
        dir.reset();
      }
    }
  }

  private Kubeconfig startApiOnNewPorts() throws IOException {
    Identity etcd = Identity.create(dir, "etcd");
    String etcdUrl = Ports.url(Ports.pick());
    startEtcd(etcd, etcdUrl);

    Identity serving = Identity.create(dir, "apiserver");
    int port = Ports.pick();
    Kubeconfig kubeconfig = new Kubeconfig(Ports.url(port), serving.caBundle());
    Identity signer = Identity.create(dir, "service-accounts");
    start(
        Programs.API_SERVER,
        Map.of(),
        "--etcd-servers=" + etcdUrl,
        "--etcd-cafile=" + etcd.cert(),
        "--etcd-certfile=" + etcd.cert(),
        "--etcd-keyfile=" + etcd.key(),
        "--bind-address=" + Ports.LOOPBACK,
        "--advertise-address=" + Ports.LOOPBACK,
        // An Endpoints object may not hold a loopback address.
        "--endpoint-reconciler-type=none",
        "--secure-port=" + port,
        "--tls-cert-file=" + serving.cert(),
        "--tls-private-key-file=" + serving.key(),
        "--token-auth-file=" + writeUsers(kubeconfig),
        "--authorization-mode=RBAC",
        "--service-account-issuer=https://kubernetes.default.svc",
        "--service-account-key-file=" + signer.cert(),
        "--service-account-signing-key-file=" + signer.key(),
        "--service-cluster-ip-range=10.96.0.0/16",
        "--allow-privileged=true",
        "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
        // With no node controller, nothing would lift its not-ready taint.
        "--disable-admission-plugins=TaintNodesByCondition");
    awaitApi();
    return kubeconfig;
  }

  /** Clients need a certificate, or any local user could write past the API server's checks. */
  private void startEtcd(Identity identity, String url) throws IOException {
    String peerUrl = Ports.url(Ports.pick());
    start(
        Programs.ETCD,
        // Older versions start on anything but amd64 only when told this.
        Map.of("ETCD_UNSUPPORTED_ARCH", Releases.architecture()),
        "--data-dir=" + dir.internal("etcd"),
        "--unsafe-no-fsync",
        "--listen-client-urls=" + url,
        "--advertise-client-urls=" + url,
        "--listen-peer-urls=" + peerUrl,
        "--initial-advertise-peer-urls=" + peerUrl,
        "--initial-cluster=default=" + peerUrl,
        "--client-cert-auth",
        "--trusted-ca-file=" + identity.cert(),
        "--cert-file=" + identity.cert(),
        "--key-file=" + identity.key(),
        "--peer-client-cert-auth",
        "--peer-trusted-ca-file=" + identity.cert(),
        "--peer-cert-file=" + identity.cert(),
        "--peer-key-file=" + identity.key());
  }

  private Path writeUsers(Kubeconfig kubeconfig) throws IOException {
    String csv =
        user(kubeconfig, dir.adminKubeconfig(), "admin", "system:masters")
            + user(kubeconfig, kubeconfigOf(KUBELET), KUBELET, "system:nodes")
            + user(kubeconfig, kubeconfigOf(Programs.SCHEDULER), "system:" + Programs.SCHEDULER, "")
            + user(
                kubeconfig,
                kubeconfigOf(Programs.CONTROLLER_MANAGER),
                "system:" + Programs.CONTROLLER_MANAGER,
                "");
    return StateDir.writePrivate(dir.internal("tokens.csv"), csv);
  }

  /** Writes a user's kubeconfig, and returns its line of the token file. */
  private static String user(Kubeconfig kubeconfig, Path file, String name, String group)
      throws IOException {
    String token = UUID.randomUUID().toString();
    kubeconfig.write(file, token, "default");
    return "%s,%s,%s%s\n".formatted(token, name, name, group.isEmpty() ? "" : "," + group);
  }

  Path kubeconfigOf(String program) {
    return dir.internal(program + ".kubeconfig");
  }

  private void awaitApi() {
    Config config = Config.fromKubeconfig(dir.adminKubeconfig().toFile());
    config.setRequestRetryBackoffLimit(0);
    try (KubernetesClient probe = new KubernetesClientBuilder().withConfig(config).build()) {
      await(
          "the API server",
          () ->
              "ok".equals(probe.raw("/readyz"))
                  && probe.namespaces().withName("default").get() != null);
    }
  }

  /** Kills the API server, and returns once another answers in its place. */
  void restartApi() {
    kill(Programs.API_SERVER);
    launch(Programs.API_SERVER);
    awaitApi();
  }

  /** Kills every program, hands etcd's folder to a step, and starts them again. */
  void restartAll(Consumer<Path> meanwhile) {
    List<String> names = new ArrayList<>(starters.keySet());
    Collections.reverse(names);
    names.forEach(this::kill);
    meanwhile.accept(dir.internal("etcd"));
    launch(Programs.ETCD);
    launch(Programs.API_SERVER);
    awaitApi();
    launchSchedulerAndControllers();
  }

  /** Only after they have been stopped. */
  void launchSchedulerAndControllers() {
    launch(Programs.SCHEDULER);
    launch(Programs.CONTROLLER_MANAGER);
  }

  void stopSchedulerAndControllers() {
    kill(Programs.SCHEDULER);
    kill(Programs.CONTROLLER_MANAGER);
  }

  private void kill(String name) {
    Child old = running.stream().filter(child -> child.name().equals(name)).findAny().orElseThrow();
    running.remove(old);
    Children.kill(old.process());
  }

  private void launch(String name) {
    running.add(Objects.requireNonNull(starters.get(name)).get());
  }

  void startScheduler() throws IOException {
    String kubeconfig = kubeconfigOf(Programs.SCHEDULER).toString().replace("'", "''");
    Path config =
        StateDir.writePrivate(
            dir.internal("scheduler.yaml"), SCHEDULER_CONFIG.formatted(kubeconfig));
    start(Programs.SCHEDULER, Map.of(), "--config=" + config, "--secure-port=0");
  }

  /** Call once the CRDs exist: the garbage collector looks for new kinds only every 30 s. */
  void startControllers(KubernetesClient admin) {
    start(
        Programs.CONTROLLER_MANAGER,
        Map.of(),
        "--kubeconfig=" + kubeconfigOf(Programs.CONTROLLER_MANAGER),
        "--secure-port=0",
        "--leader-elect=false",
        "--use-service-account-credentials",
        "--root-ca-file=" + dir.internal("apiserver.crt"),
        // Simulated nodes send no heartbeat, and only their user should edit them.
        "--pvclaimbinder-sync-period=1s",
        "--controllers=*,-node-lifecycle-controller,-ttl-controller",
        "--kube-api-qps=5000",
        "--kube-api-burst=5000",
        "--flex-volume-plugin-dir=" + dir.internal("volume-plugins"));
    await(
        "the controllers",
        () -> admin.serviceAccounts().inNamespace("default").withName("default").get() != null);
  }

  private void start(String name, Map<String, String> env, String... flags) {
    List<String> command = new ArrayList<>();

    command.add(program(name).toString());
    command.addAll(List.of(flags));
    if (!featureGates.isEmpty() && !name.equals(Programs.ETCD)) {
      command.add("--feature-gates=" + featureGates);
    }
    if (name.equals(Programs.API_SERVER) && featureGates.contains("DRADeviceTaints=true")) {
      // The scheduler then places no pod until it has listed DeviceTaintRules.
      command.add("--runtime-config=resource.k8s.io/v1alpha3=true");
    }
    Map<String, String> whole = new HashMap<>(goSettings);
    whole.putAll(env);
    starters.put(name, () -> children.start(name, command, whole));
    launch(name);
  }

  /** Polls, since a server that is not up yet cannot be watched. */
  private void await(String what, BooleanSupplier ready) {
    long deadline = System.nanoTime() + PATIENCE.toNanos();
    while (!holds(ready)) {
      for (Child child : running) {
        if (!child.process().isAlive()) {
          throw new SandboxException(child.obituary());
        }
      }
      if (System.nanoTime() - deadline > 0) {
        throw new SandboxException(
            "Gave up on %s after %d s. %s"
                .formatted(
                    what, PATIENCE.toSeconds(), running.get(running.size() - 1).lastWords()));
      }
      try {
        Thread.sleep(100);
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        throw new SandboxException("Interrupted while waiting for " + what + ".", e);
      }
    }
  }

  private static boolean holds(BooleanSupplier ready) {
    try {
      return ready.getAsBoolean();
    } catch (KubernetesClientException notUpYet) {
      return false;
    }
  }
}
