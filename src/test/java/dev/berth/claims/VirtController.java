package dev.berth.claims;

import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestPod.pod;
import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.berth.api.Names;
import dev.berth.testing.Custom;
import dev.berth.testing.TestCluster;
import dev.berth.testing.TestPod;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.GenericKubernetesResourceList;
import io.fabric8.kubernetes.api.model.ListOptions;
import io.fabric8.kubernetes.api.model.ListOptionsBuilder;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.NonNamespaceOperation;
import io.fabric8.kubernetes.client.dsl.Resource;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import io.fabric8.kubernetes.client.informers.ResourceEventHandler;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;

/**
 * A stand-in for KubeVirt's controller in one namespace. A running VM gets a VMI, a VMI gets a
 * launcher that requests its GPUs, and the VMI's status follows that pod.
 */
public final class VirtController implements AutoCloseable {
  private final KubernetesClient admin;
  private final String namespace;
  private final ExecutorService worker = Executors.newSingleThreadExecutor();
  private final AtomicBoolean queued = new AtomicBoolean();
  private final List<SharedIndexInformer<?>> informers;

  /** Installs the CRDs, which go again when the test ends. */
  VirtController(TestCluster cluster) throws IOException {
    this(installCrds(cluster).admin(), cluster.namespace());
  }

  /** For a cluster that has the CRDs. */
  public VirtController(KubernetesClient admin, String namespace) {
    this.admin = admin;
    this.namespace = namespace;
    informers =
        List.of(
            vms().inform(nudge()),
            vmis().inform(nudge()),
            admin.pods().inNamespace(namespace).inform(nudge()));
  }

  static TestCluster installCrds(TestCluster cluster) throws IOException {
    cluster.create(Files.readString(Path.of("src/test/resources/kubevirt-crds.yaml")));
    // A new kind answers 404 and then 429 for a moment.
    for (String kind : List.of("KubeVirt", "VirtualMachine", "VirtualMachineInstance")) {
      ListOptions fromCache = new ListOptionsBuilder().withResourceVersion("0").build();
      await()
          .atMost(Duration.ofMinutes(1))
          .ignoreException(KubernetesClientException.class)
          .until(
              () -> Custom.in(cluster.admin(), kind, cluster.namespace()).list(fromCache) != null);
    }
    return cluster;
  }

  void setStrategy(String vm, String strategy) {
    vms()
        .withName(vm)
        .patch(
            PatchContext.of(PatchType.JSON_MERGE),
            "{\"spec\":{\"runStrategy\":\"" + strategy + "\"}}");
  }

  /** The node that a VMI runs on, once it does. */
  String awaitRunning(String name) {
    eventually(
        () ->
            assertThat(
                    Optional.ofNullable(vmi(name)).map(vmi -> vmi.<String>get("status", "phase")))
                .contains("Running"));
    return vmi(name).get("status", "nodeName");
  }

  GenericKubernetesResource vmi(String name) {
    return vmis().withName(name).get();
  }

  /** Leaves the VMs and VMIs as they are. */
  public void stop() {
    informers.forEach(SharedIndexInformer::stop);
    worker.shutdownNow();
    await().until(worker::isTerminated);
  }

  @Override
  public void close() {
    stop();
    vms().delete();
    vmis().delete();
  }

  private void reconcile() {
    queued.set(false);
    try {
      vms().list().getItems().forEach(this::reconcileVm);
      List<GenericKubernetesResource> vmis = vmis().list().getItems();
      vmis.forEach(this::reconcileVmi);
      // The garbage collector takes up to half a minute to learn of a new kind.
      for (Pod pod :
          admin
              .pods()
              .inNamespace(namespace)
              .withLabel("kubevirt.io/created-by")
              .list()
              .getItems()) {
        if (!pod.isMarkedForDeletion() && vmis.stream().noneMatch(pod::hasOwnerReferenceFor)) {
          admin.resource(pod).delete();
        }
      }
    } catch (KubernetesClientException conflictOrRefusal) {
      // As a controller does, it tries again after a pause.
      CompletableFuture.delayedExecutor(100, TimeUnit.MILLISECONDS).execute(this::queue);
    }
  }

  private void reconcileVm(GenericKubernetesResource vm) {
    String name = vm.getMetadata().getName();
    GenericKubernetesResource vmi = vmi(name);
    boolean run = "Always".equals(vm.get("spec", "runStrategy"));
    if (vmi != null && (!run || "Failed".equals(vmi.get("status", "phase")))) {
      vmis().withName(name).delete();
    } else if (vmi == null && run) {
      GenericKubernetesResource made =
          Custom.vmi(name, vm.get("spec", "template", "metadata", "annotations", Names.CLAIMS))
              .build();
      made.setAdditionalProperty("spec", vm.get("spec", "template", "spec"));
      made.getMetadata().getOwnerReferences().add(Custom.controlledBy(vm));
      vmis().resource(made).create();
    }
  }

  private void reconcileVmi(GenericKubernetesResource vmi) {
    List<Pod> pods =
        admin
            .pods()
            .inNamespace(namespace)
            .withLabel("kubevirt.io/created-by", vmi.getMetadata().getUid())
            .list()
            .getItems();
    if (pods.isEmpty() && vmi.get("status") == null) {
      pods = List.of(admin.pods().inNamespace(namespace).resource(launcher(vmi)).create());
    }
    Map<String, Object> status = new HashMap<>(Map.of("phase", "Failed"));
    for (Pod pod : pods) {
      boolean running = TestCluster.isRunning(pod);
      status.put("phase", running ? "Running" : "Scheduling");
      status.put("nodeName", running ? pod.getSpec().getNodeName() : "");
      status.put(
          "activePods",
          Map.of(pod.getMetadata().getUid(), requireNonNullElse(pod.getSpec().getNodeName(), "")));
    }
    if (!status.equals(vmi.get("status"))) {
      vmi.setAdditionalProperty("status", status);
      vmis().resource(vmi).update();
    }
  }

  private static Pod launcher(GenericKubernetesResource vmi) {
    ObjectMeta meta = vmi.getMetadata();
    TestPod pod =
        pod("virt-launcher-" + meta.getName() + "-" + meta.getUid().substring(0, 5))
            .labelled("kubevirt.io", "virt-launcher")
            .labelled("kubevirt.io/created-by", meta.getUid());
    meta.getAnnotations().forEach(pod::annotated);
    List<Map<String, String>> gpus = vmi.get("spec", "domain", "devices", "gpus");
    gpus.stream()
        .collect(Collectors.groupingBy(gpu -> gpu.get("deviceName"), Collectors.counting()))
        .forEach((resource, count) -> pod.limit(resource, count.toString()));
    pod.build().getMetadata().getOwnerReferences().add(Custom.controlledBy(vmi));
    pod.build().getSpec().setSchedulerName(vmi.get("spec", "schedulerName"));
    return pod.build();
  }

  private void queue() {
    if (!worker.isShutdown() && queued.compareAndSet(false, true)) {
      worker.execute(this::reconcile);
    }
  }

  private <T> ResourceEventHandler<T> nudge() {
    return new ResourceEventHandler<>() {
      @Override
      public void onAdd(T object) {
        queue();
      }

      @Override
      public void onUpdate(T before, T after) {
        queue();
      }

      @Override
      public void onDelete(T object, boolean missed) {
        queue();
      }
    };
  }

  private NonNamespaceOperation<
          GenericKubernetesResource,
          GenericKubernetesResourceList,
          Resource<GenericKubernetesResource>>
      vms() {
    return Custom.in(admin, "VirtualMachine", namespace);
  }

  private NonNamespaceOperation<
          GenericKubernetesResource,
          GenericKubernetesResourceList,
          Resource<GenericKubernetesResource>>
      vmis() {
    return Custom.in(admin, "VirtualMachineInstance", namespace);
  }
}
