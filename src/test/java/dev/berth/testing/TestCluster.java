package dev.berth.testing;

import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.awaitility.pollinterval.IterativePollInterval.iterative;

import dev.berth.api.Names;
import dev.berth.cli.Controller;
import dev.berth.config.Settings;
import dev.berth.kube.convert.HistogramJson;
import dev.berth.sandbox.Sandbox;
import io.fabric8.kubernetes.api.model.DeletionPropagation;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.NamespaceBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodCondition;
import io.fabric8.kubernetes.api.model.PodSchedulingGate;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.PodResource;
import io.fabric8.kubernetes.client.dsl.Resource;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.awaitility.core.ConditionFactory;
import org.awaitility.core.ThrowingRunnable;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * The shared control plane, with a namespace and a Berth of the test's own. Berth runs under the
 * shipped RBAC, behind a proxy that records its calls and can fail them. The promises are checked
 * throughout, and after each test that nothing is left behind.
 */
public final class TestCluster implements BeforeEachCallback, AfterEachCallback {
  public static final String RESERVATIONS = "kai-resource-reservation";

  private static final AtomicInteger NAMESPACES = new AtomicInteger();

  private final Sandbox sandbox = SharedSandbox.get();
  private final KubernetesClient admin = SharedSandbox.admin();
  private final List<String> namespaces = new ArrayList<>();
  private final Deque<Resource<? extends HasMetadata>> created = new ConcurrentLinkedDeque<>();
  private final List<String> expectedBreaches = new ArrayList<>();
  private FaultProxy proxy;
  private Promises.Watcher promises;
  private Controller berth;

  /** Waits until an assertion holds. */
  public static void eventually(ThrowingRunnable assertion) {
    patiently().untilAsserted(assertion);
  }

  /** Waits until a step no longer fails in this way. */
  public static void eventually(ThrowingRunnable step, Class<? extends Throwable> passing) {
    patiently().ignoreExceptionsInstanceOf(passing).untilAsserted(step);
  }

  private static ConditionFactory patiently() {
    return await()
        .atMost(Duration.ofSeconds(90))
        .pollDelay(Duration.ZERO)
        .pollInterval(iterative(TestCluster::slower, Duration.ofMillis(20)))
        .pollInSameThread();
  }

  /** A long wait is for much work, from which frequent lists would take the CPU. */
  private static Duration slower(Duration interval) {
    return Collections.min(List.of(interval.multipliedBy(5).dividedBy(4), Duration.ofMillis(750)));
  }

  @Override
  public void beforeEach(ExtensionContext context) {
    proxy = FaultProxy.start(sandbox.berthKubeconfig());
    promises = Promises.watch(admin);
    newNamespace();
  }

  @Override
  public void afterEach(ExtensionContext context) {
    try (FaultProxy closingProxy = proxy;
        Promises.Watcher closingWatcher = promises) {
      closingProxy.clear();
      closingProxy.resumeWatches();
      List<String> broken = closingWatcher.broken();
      if (berth == null) {
        start();
      }
      cleanUp(); // While the proxy is there, so that the Lease is given up at once.
      stop();
      assertThat(broken)
          .allMatch(
              breach -> expectedBreaches.stream().anyMatch(breach::contains),
              "expected by the test");
    } finally {
      stop();
      admin.pods().inNamespace(RESERVATIONS).withGracePeriod(0).delete();
      admin.nodes().delete();
      admin
          .configMaps()
          .inNamespace(HistogramJson.KEY.namespace())
          .withName(HistogramJson.KEY.name())
          .delete();
    }
  }

  public KubernetesClient admin() {
    return admin;
  }

  public FaultProxy proxy() {
    return proxy;
  }

  public String namespace() {
    return namespaces.get(0);
  }

  /** Makes a namespace that a manifest created the test's own. */
  public void use(String namespace) {
    namespaces.add(0, namespace);
  }

  public String newNamespace() {
    String name = "test-" + NAMESPACES.incrementAndGet();
    admin
        .resource(new NamespaceBuilder().withNewMetadata().withName(name).endMetadata().build())
        .create();
    namespaces.add(name);
    return name;
  }

  /** Says that the test itself breaks a promise, in a way whose finding has this text. */
  public void expectBreach(String text) {
    expectedBreaches.add(text);
  }

  /** The settings under which a Berth serves this cluster through the proxy. */
  public List<String> settings(String... assignments) {
    List<String> all =
        new ArrayList<>(
            List.of(
                "kubeconfig=" + proxy.kubeconfig(),
                "http.host=127.0.0.1",
                "http.port=0",
                "budgets.deleteGrace=0s",
                "admission.host=127.0.0.1",
                "admission.port=" + sandbox.webhookPort(),
                "admission.certFile=" + sandbox.webhookCert(),
                "admission.keyFile=" + sandbox.webhookKey()));
    all.addAll(List.of(assignments));
    return all;
  }

  public TestCluster start(String... assignments) {
    startUnsynced(assignments).leading().orTimeout(90, TimeUnit.SECONDS).join();
    return this;
  }

  /** Starts the built jar in place of a Berth in this process. */
  public Jar startJar(Path dir, String... assignments) throws IOException {
    promises.expectMinRunTime(Settings.load(null, settings(assignments)).fairness().minRunTime());
    Stream<String> flags = settings(assignments).stream().map(setting -> "--set=" + setting);
    return Jar.run(dir, Stream.concat(Stream.of("run"), flags).toList()).awaitOutput("Ready");
  }

  public Controller startUnsynced(String... assignments) {
    Settings settings = Settings.load(null, settings(assignments));
    promises.expectMinRunTime(settings.fairness().minRunTime());
    berth = Controller.start(settings, null, null);
    return berth;
  }

  public void stop() {
    if (berth != null) {
      berth.close(Duration.ZERO);
      berth = null;
    }
  }

  public int httpPort() {
    return berth.httpPort();
  }

  /** The status code and body of one of Berth's pages, joined by a space. */
  public String get(String path) {
    return Http.get(berth.httpPort(), path);
  }

  public TestCluster add(TestNode... nodes) {
    Stream.of(nodes).forEach(node -> admin.resource(node.build()).create());
    return this;
  }

  public TestCluster add(TestPod... pods) {
    for (TestPod pod : pods) {
      admin
          .pods()
          .inNamespace(requireNonNullElse(pod.build().getMetadata().getNamespace(), namespace()))
          .resource(pod.build())
          .create();
    }
    return this;
  }

  /** Creates objects, which are deleted after the test. */
  public TestCluster add(Custom... objects) {
    for (Custom each : objects) {
      GenericKubernetesResource object = each.build();
      Resource<GenericKubernetesResource> resource =
          Custom.in(
                  admin,
                  object.getKind(),
                  requireNonNullElse(object.getMetadata().getNamespace(), namespace()))
              .resource(object);
      resource.create();
      created.push(resource);
    }
    return this;
  }

  /** Creates the pods side by side. */
  public void addAtOnce(List<TestPod> pods) {
    atOnce(pods, this::add);
  }

  /** Deletes the test's pods side by side. Deleting them as a collection takes one at a time. */
  public void deletePods(long graceSeconds) {
    for (String namespace : namespaces) {
      atOnce(
          admin.pods().inNamespace(namespace).list().getItems(),
          pod -> admin.resource(pod).withGracePeriod(graceSeconds).delete());
    }
  }

  public static <T> void atOnce(List<T> items, Consumer<T> action) {
    ExecutorService pool = Executors.newFixedThreadPool(16);
    try {
      items.stream()
          .map(item -> CompletableFuture.runAsync(() -> action.accept(item), pool))
          .toList()
          .forEach(CompletableFuture::join);
    } finally {
      pool.shutdown();
    }
  }

  /** Creates the objects of a manifest. They are deleted after the test. */
  public TestCluster create(String yaml) {
    for (HasMetadata object :
        admin
            .load(new ByteArrayInputStream(("---\n" + yaml).getBytes(StandardCharsets.UTF_8)))
            .items()) {
      Resource<HasMetadata> resource =
          admin
              .resource(object)
              .inNamespace(requireNonNullElse(object.getMetadata().getNamespace(), namespace()));
      created.push(admin.resource(resource.create()));
    }
    return this;
  }

  /** Installs a CRD that takes any object. */
  public void installKind(String group, String version, String kind) {
    create(anyObject(group, version, kind));
    eventually(() -> assertThat(admin.getApiResources(group + "/" + version)).isNotNull());
  }

  public static String anyObject(String group, String version, String kind) {
    return """
      apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: %4$s.%1$s}
      spec:
        group: %1$s
        scope: Namespaced
        names: {kind: %3$s, plural: %4$s}
        versions:
        - name: %2$s
          served: true
          storage: true
          schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
      """
        .formatted(group, version, kind, kind.toLowerCase(Locale.ROOT) + "s");
  }

  /** The token of a new account that has a ClusterRole, everywhere or in the test's namespace. */
  public String tokenWith(String role, boolean everywhere) {
    String name = namespace() + "-" + role;
    create(
        """
      {apiVersion: v1, kind: ServiceAccount, metadata: {name: %1$s}}
      ---
      apiVersion: rbac.authorization.k8s.io/v1
      kind: %2$s
      metadata: {name: %1$s}
      roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %3$s}
      subjects: [{kind: ServiceAccount, name: %1$s, namespace: %4$s}]
      """
            .formatted(name, everywhere ? "ClusterRoleBinding" : "RoleBinding", role, namespace()));
    return admin
        .serviceAccounts()
        .inNamespace(namespace())
        .withName(name)
        .tokenRequest()
        .getStatus()
        .getToken();
  }

  public Path kubeconfigFor(Path dir, String token) throws IOException {
    return Files.writeString(
        Files.createTempFile(dir, "user", ".kubeconfig"),
        Files.readString(sandbox.berthKubeconfig()).replaceFirst("token: .*", "token: " + token));
  }

  /** What the real kubectl prints, as the admin in the test's namespace. */
  public String kubectl(String... arguments) {
    return Kubectl.run(sandbox, namespace(), arguments);
  }

  /** Runs one of Berth's commands as the admin. */
  public Cli berth(String... arguments) {
    return Cli.run(
        Stream.concat(Stream.of(arguments), Stream.of("--kubeconfig=" + sandbox.adminKubeconfig()))
            .toArray(String[]::new));
  }

  public Pod get(TestPod pod) {
    return admin
        .resource(pod.build())
        .inNamespace(requireNonNullElse(pod.build().getMetadata().getNamespace(), namespace()))
        .get();
  }

  public PodResource podNamed(String name) {
    return admin.pods().inNamespace(namespace()).withName(name);
  }

  public List<Pod> pods() {
    return admin.pods().inNamespace(namespace()).list().getItems();
  }

  public List<Pod> reservations() {
    return admin.pods().inNamespace(RESERVATIONS).list().getItems();
  }

  public static boolean isRunning(Pod pod) {
    return pod != null && "Running".equals(pod.getStatus().getPhase());
  }

  public static Optional<PodCondition> waiting(Pod pod) {
    return pod.getStatus().getConditions().stream()
        .filter(condition -> condition.getType().equals(Names.WAITING))
        .findAny();
  }

  public Pod awaitRunning(String name) {
    eventually(
        () -> assertThat(podNamed(name).get()).matches(TestCluster::isRunning, "is running"));
    return podNamed(name).get();
  }

  /** The node that a pod runs on, once it does. */
  public String awaitNode(String name) {
    return awaitRunning(name).getSpec().getNodeName();
  }

  /** The message of a pod's condition, once it waits for this reason. */
  public String awaitWaiting(String name, String reason) {
    AtomicReference<String> message = new AtomicReference<>();
    eventually(
        () -> {
          Optional<PodCondition> condition = waiting(podNamed(name).get());
          assertThat(condition.map(PodCondition::getReason))
              .as("%s: %s", name, condition)
              .contains(reason);
          message.set(condition.orElseThrow().getMessage());
        });
    return message.get();
  }

  /** Waits until Berth has had the API server send it the pods with ResourceClaims. */
  public TestCluster awaitDraGated() {
    eventually(() -> assertThat(gatesOfADraPod()).hasSize(1));
    return this;
  }

  /** The gates that a pod with a ResourceClaim would get if it were created now. */
  public List<PodSchedulingGate> gatesOfADraPod() {
    Pod probe = Dra.naming("probe", "none").build();
    return admin
        .pods()
        .inNamespace(namespace())
        .resource(probe)
        .dryRun()
        .create()
        .getSpec()
        .getSchedulingGates();
  }

  public void awaitSettled() {
    eventually(() -> assertThat(Promises.unsettled(admin)).isEmpty());
  }

  /** The reasons of the Events that Berth recorded about an object. */
  public List<String> events(String name) {
    return admin
        .v1()
        .events()
        .inNamespace(namespace())
        .withField("involvedObject.name", name)
        .list()
        .getItems()
        .stream()
        .filter(event -> "berth".equals(event.getSource().getComponent()))
        .map(Event::getReason)
        .toList();
  }

  /** The data of a sharer's main map. */
  public Map<String, String> mapOf(Pod pod) {
    String name =
        pod.getSpec().getVolumes().stream()
            .filter(volume -> volume.getConfigMap() != null)
            .findAny()
            .orElseThrow()
            .getConfigMap()
            .getName();
    return admin
        .configMaps()
        .inNamespace(pod.getMetadata().getNamespace())
        .withName(name)
        .get()
        .getData();
  }

  /** How many reservation pods Berth has made. */
  public long reservationsMade() {
    return proxy.calls().stream()
        .filter(
            call ->
                call.method().equals("POST")
                    && call.path().endsWith(RESERVATIONS + "/pods")
                    && call.status() == 201)
        .count();
  }

  private void cleanUp() {
    created.forEach(
        resource -> resource.withPropagationPolicy(DeletionPropagation.BACKGROUND).delete());
    eventually(
        () -> {
          deletePods(0);
          namespaces.forEach(namespace -> Custom.in(admin, "GPUClaim", namespace).delete());
          assertThat(namespaces)
              .allSatisfy(
                  namespace ->
                      assertThat(admin.pods().inNamespace(namespace).list().getItems()).isEmpty());
          assertThat(reservations()).as("reservation pods left behind").isEmpty();
          assertThat(namespaces)
              .allSatisfy(
                  namespace ->
                      assertThat(Custom.in(admin, "GPUGang", namespace).list().getItems())
                          .as("gangs left behind")
                          .isEmpty());
          assertThat(Custom.in(admin, "GPUPreemption", "").list().getItems())
              .as("preemptions left behind")
              .isEmpty();
          assertThat(Custom.in(admin, "GPUClass", "").list().getItems())
              .as("classes left behind")
              .isEmpty();
          assertThat(namespaces)
              .allSatisfy(
                  namespace ->
                      assertThat(Custom.in(admin, "GPUClaim", namespace).list().getItems())
                          .isEmpty());
          assertThat(admin.apiextensions().v1().customResourceDefinitions().list().getItems())
              .allMatch(crd -> crd.getSpec().getGroup().equals(Names.GROUP));
        });
    awaitSettled();
  }
}
