package dev.berth.faults;

import static dev.berth.testing.TestPod.pod;
import static org.awaitility.Awaitility.await;

import dev.berth.api.KaiNames;
import dev.berth.api.Names;
import dev.berth.claims.VirtController;
import dev.berth.core.model.ObjectKind;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.json.Jsons;
import dev.berth.sandbox.autoscaler.Pool;
import dev.berth.testing.Custom;
import dev.berth.testing.OwnSandbox;
import dev.berth.testing.TestCluster;
import dev.berth.testing.TestNode;
import dev.berth.testing.TestPod;
import dev.berth.testing.Yaml;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.informers.ResourceEventHandler;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Keeps pods, gangs, claims, VMs, Kueue's Workloads, DRA devices, rollouts, reclaims and
 * BindRequests coming and going, until enough pods have been made.
 */
final class Churn implements AutoCloseable {
  static final List<String> TENANTS = List.of("capped", "open");

  /** Faults that stop a process can follow each other, and each holds work up for a while. */
  static final Duration PATIENCE = Duration.ofMinutes(FaultRunIT.RESTARTS ? 5 : 2);

  private static final ApiType REQUESTS = ApiType.of(ObjectKind.BIND_REQUEST);

  /** Together they ask for more than there is, so some always wait. */
  private static final int USERS = 44;

  /** These many of them run plain pods on nodes of their own, as most work is. */
  private static final int BATCH_USERS = 8;

  /** The tenants' pods, whether a user or a controller made them. */
  final AtomicInteger made = new AtomicInteger();

  final AtomicInteger ran = new AtomicInteger();
  final AtomicInteger rollouts = new AtomicInteger();
  final AtomicInteger reclaims = new AtomicInteger();
  final AtomicInteger buyersRan = new AtomicInteger();
  final AtomicInteger withDevices = new AtomicInteger();
  final AtomicInteger workloads = new AtomicInteger();
  final AtomicInteger machines = new AtomicInteger();
  final Editor editor;
  private final VirtController kubeVirt;
  private final KubernetesClient admin;
  private final SharedIndexInformer<Pod> pods;
  private final ExecutorService users = Executors.newFixedThreadPool(USERS);
  private volatile boolean enough;

  Churn(OwnSandbox own) throws IOException {
    admin = own.admin;
    editor = new Editor(own);
    kubeVirt = new VirtController(admin, Machines.TEAM);
    pods =
        admin
            .pods()
            .inAnyNamespace()
            .inform(
                new ResourceEventHandler<>() {
                  @Override
                  public void onAdd(Pod pod) {
                    made.addAndGet(
                        Set.of(Names.NAMESPACE, TestCluster.RESERVATIONS)
                                .contains(pod.getMetadata().getNamespace())
                            ? 0
                            : 1);
                  }

                  @Override
                  public void onUpdate(Pod before, Pod pod) {}

                  @Override
                  public void onDelete(Pod pod, boolean missed) {}
                });
  }

  static void prepare(OwnSandbox own) {
    KubernetesClient admin = own.admin;
    own.installKind(REQUESTS);
    TENANTS.forEach(name -> own.kubectl("create", "namespace", name));
    Editor.prepare(own);
    Loans.prepare(own);
    Devices.prepare(own);
    Workloads.prepare(own);
    Machines.prepare(own);
    for (int i = 0; i < 6; i++) {
      admin
          .resource(TestNode.node("n" + i, 8).inRack("a" + i / 3).labelled("pool", "berth").build())
          .create();
    }
    for (int i = 0; i < BATCH_USERS; i++) {
      admin
          .resource(
              TestNode.node("batch" + i, 8)
                  .inRack("a7")
                  .labelled("pool", "batch")
                  .tainted("batch")
                  .build())
          .create();
    }
    String bought =
        Jsons.of(
                TestNode.node("any", 4)
                    .inRack("a0")
                    .labelled("pool", "berth")
                    .labelled("bought", "yes")
                    .build())
            .encode();
    admin
        .resource(
            new ConfigMapBuilder()
                .withNewMetadata()
                .withName("cloud")
                .withNamespace(Names.NAMESPACE)
                .addToLabels(Pool.LABEL, "true")
                .endMetadata()
                .withData(
                    Map.of("node", bought, "max", "1", "bootTime", "5s", "unneededTime", "10m"))
                .build())
        .create();
    // This plays KAI's scheduler, and keeps no ledger: its node has room for whatever it asks.
    admin.resource(TestNode.node("kai", 200).has("pods", "500").tainted("kai").build()).create();
    Custom.in(admin, "GPUClass", "")
        .resource(Custom.gpuClass("h100").selecting("pool", "berth").build())
        .create();
    Custom.in(admin, "GPUBudget", "")
        .resource(
            Custom.budget("capped")
                .limit("total", 14)
                .limit("sharedGPUs", 6)
                .spec("surge", 1)
                .build())
        .create();
  }

  /** It fails as soon as one user does, since what that one holds would starve the others. */
  CompletableFuture<Void> start(long seed) {
    SplittableRandom seeds = new SplittableRandom(seed);
    CompletableFuture<?>[] each =
        IntStream.range(0, USERS)
            .mapToObj(
                user -> {
                  SplittableRandom random = seeds.split();
                  return CompletableFuture.runAsync(
                      () -> act(user, "s" + seed + "u" + user, random), users);
                })
            .toArray(CompletableFuture<?>[]::new);
    CompletableFuture<Void> all = CompletableFuture.allOf(each);
    for (CompletableFuture<?> user : each) {
      var unused =
          user.handle((done, failure) -> failure != null && all.completeExceptionally(failure));
    }
    return all;
  }

  private void act(int role, String user, SplittableRandom random) {
    switch (role) {
      case 0 -> rollOut();
      case 1 -> reclaim(user, random);
      case 2 -> {
        buy(user + "-buyer");
        work(user, random);
      }
      case 3, 4, 5 -> useDevices(user, random);
      case 6, 7 -> runWorkloads(user);
      case 8, 9 -> runMachines(user, random);
      default -> {
        if (role < USERS - BATCH_USERS) {
          work(user, random);
        } else {
          runBatch(user, random);
        }
      }
    }
  }

  /** Each user leaves its last workload in place. */
  void stop() {
    enough = true;
  }

  /** Tries until the API server has answered, since it or the webhook may be down. */
  static void persist(Runnable call) {
    await()
        .atMost(PATIENCE)
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(250))
        .pollInSameThread()
        .dontCatchUncaughtExceptions()
        .ignoreException(KubernetesClientException.class)
        .until(
            () -> {
              try {
                call.run();
              } catch (KubernetesClientException e) {
                if (e.getCode() != 409) {
                  throw e;
                }
              }
              return true;
            });
  }

  private void rollOut() {
    Services services = new Services(admin);
    while (!enough) {
      int version = rollouts.get() + 1;
      services.apply(version);
      awaitTurn(
          "version " + version + " of the services",
          () -> Services.reached(version, pods.getStore().list()));
      rollouts.addAndGet(enough ? 0 : 1);
    }
  }

  private void reclaim(String user, SplittableRandom random) {
    Loans.borrow(admin);
    for (int round = 0; !enough; round++) {
      awaitTurn("the borrower", () -> Loans.isLent(pods.getStore().list()));
      Pod owner = Loans.reclaiming(user + "-" + round, 1 + random.nextInt(5));
      persist(() -> admin.resource(owner).create());
      if (reach(List.of(owner), TestCluster::isRunning)) {
        reclaims.incrementAndGet();
        persist(() -> admin.resource(owner).delete());
      }
    }
  }

  private void runBatch(String user, SplittableRandom random) {
    for (int round = 0; !enough; round++) {
      String name = user + "-" + round;
      List<Pod> own =
          Stream.of("a", "b", "c")
              .map(
                  part ->
                      pod(name + part)
                          .in("open")
                          .gpus(1 + random.nextInt(2))
                          .spec("nodeSelector: {pool: batch}")
                          .spec("tolerations: [{key: batch, operator: Exists}]")
                          .spec("terminationGracePeriodSeconds: 0")
                          .build())
              .toList();
      own.forEach(pod -> persist(() -> admin.resource(pod).create()));
      if (reach(own, TestCluster::isRunning)) {
        ran.addAndGet(own.size());
        own.forEach(pod -> persist(() -> admin.resource(pod).delete()));
      }
    }
  }

  private void useDevices(String user, SplittableRandom random) {
    for (int round = 0; !enough; round++) {
      Pod pod = Devices.asking(user + "-" + round, random.nextBoolean());
      persist(() -> admin.resource(pod).create());

      if (reach(List.of(pod), TestCluster::isRunning)) {
        withDevices.incrementAndGet();
        persist(() -> admin.resource(pod).delete());
      }
    }
  }

  private void runWorkloads(String user) {
    for (int round = 0; !enough; round++) {
      String name = user + "-" + round;
      var workload = Workloads.admit(admin, name);
      List<Pod> own = Workloads.pods(name);
      own.forEach(pod -> persist(() -> admin.resource(pod).create()));
      if (reach(own, TestCluster::isRunning)) {
        workloads.incrementAndGet();
        persist(workload::delete);
        own.forEach(pod -> persist(() -> admin.resource(pod).delete()));
      }
    }
  }

  private void runMachines(String user, SplittableRandom random) {
    for (int round = 0; !enough; round++) {
      String name = user + "-" + round;
      var own =
          Machines.objects(name, 1 + random.nextInt(2)).stream()
              .map(object -> Custom.in(admin, object.getKind(), Machines.TEAM).resource(object))
              .toList();
      own.forEach(object -> persist(object::create));
      awaitTurn("VM " + name, () -> Machines.runs(name, pods.getStore().list()));
      if (!enough) {
        machines.incrementAndGet();
        own.forEach(object -> persist(object::delete));
      }
    }
  }

  /** This pod can run only on a node that the autoscaler starts. */
  private void buy(String name) {
    Pod buyer = pod(name).gpus(2).spec("nodeSelector: {bought: 'yes'}").in("open").build();
    persist(() -> admin.resource(buyer).create());
    if (reach(List.of(buyer), TestCluster::isRunning)) {
      buyersRan.incrementAndGet();
      persist(() -> admin.resource(buyer).delete());
    }
  }

  private void work(String user, SplittableRandom random) {
    for (int round = 0; !enough; round++) {
      String name = user + "-" + round;
      int kind = random.nextInt(10);
      String tenant = kind == 0 ? "open" : TENANTS.get(random.nextInt(2));
      List<Pod> own =
          workload(name, kind, random).stream().map(pod -> pod.in(tenant).build()).toList();
      var claim =
          Custom.in(admin, "GPUClaim", tenant).resource(Custom.claim(name, "h100", 2).build());
      if (kind == 1) {
        persist(claim::create);
      }
      own.forEach(pod -> persist(() -> admin.resource(pod).create()));

      if (kind == 0) {
        request(own.get(0));
      }
      // One in ten is deleted at whatever stage it has reached.
      if (random.nextInt(10) > 0 && reach(own, TestCluster::isRunning)) {
        ran.addAndGet(own.size());
      }
      if (!enough && kind > 0 && random.nextInt(3) == 0) {
        editor.editAndCopy(own.get(0), this::seen, random);
      }
      if (!enough) {
        own.forEach(pod -> persist(() -> admin.resource(pod).delete()));
        if (kind == 1) {
          persist(claim::delete);
        }
      }
    }
  }

  private static List<TestPod> workload(String name, int kind, SplittableRandom random) {
    String fraction = List.of("0.25", "0.5", "0.7").get(random.nextInt(3));
    boolean shares = random.nextBoolean();
    return switch (kind) {
      case 0 ->
          List.of(
              (shares
                      ? pod(name)
                          .fraction("0.5")
                          .annotated(KaiNames.SHARED_MAP, name + "-shared-gpu")
                      : pod(name).gpus(1))
                  .spec("schedulerName: kai-scheduler"));
      case 1 -> List.of(pod(name).gpus(2).annotated(Names.CLAIMS, name));
      case 2, 3 ->
          IntStream.range(0, 3)
              .mapToObj(rank -> pod(name + "-" + rank).inGang(name, 3).requiring("rack"))
              .map(pod -> shares && kind == 2 ? pod.fraction(fraction) : pod.gpus(2))
              .toList();
      case 4, 5, 6 -> List.of(pod(name).fraction(fraction));
      default -> List.of(pod(name).gpus(1 << random.nextInt(3)));
    };
  }

  private void request(Pod pod) {
    if (reach(List.of(pod), seen -> seen.getSpec().getSchedulingGates().isEmpty())) {
      String name = pod.getMetadata().getName();
      String spec =
          pod.getMetadata().getAnnotations().containsKey("gpu-fraction")
              ? "Fraction, receivedGPU: {count: 1, portion: '0.5'}, selectedGPUGroups: ["
                  + name
                  + "]"
              : "Regular";
      GenericKubernetesResource request =
          Yaml.as(
              Yaml.json(
                  "{apiVersion: %s, kind: BindRequest, metadata: {name: %s, ownerReferences: [{apiVersion: v1, kind: Pod, name: %2$s, uid: %s}]}, spec: {podName: %2$s, selectedNode: kai, backoffLimit: 100, receivedResourceType: %s}}"
                      .formatted(
                          REQUESTS.apiVersion(), name, seen(pod).getMetadata().getUid(), spec)),
              GenericKubernetesResource.class);
      persist(() -> Custom.in(admin, REQUESTS, "open").resource(request).create());
    }
  }

  /** False if the run ends first. */
  private boolean reach(List<Pod> own, Predicate<Pod> stage) {
    awaitTurn(
        own.get(0).getMetadata().getName(),
        () -> own.stream().map(this::seen).allMatch(pod -> pod != null && stage.test(pod)));
    return !enough;
  }

  /** All work ends, so whatever waits must get its turn. */
  private void awaitTurn(String who, BooleanSupplier reached) {
    await()
        .alias(who + " gets its turn")
        .atMost(PATIENCE)
        .pollInterval(Duration.ofMillis(50))
        .pollInSameThread()
        .dontCatchUncaughtExceptions()
        .until(() -> enough || reached.getAsBoolean());
  }

  private Pod seen(Pod pod) {
    return pods.getStore().get(pod);
  }

  @Override
  public void close() {
    users.shutdownNow();
    pods.close();
    editor.close();
    kubeVirt.stop();
  }
}
