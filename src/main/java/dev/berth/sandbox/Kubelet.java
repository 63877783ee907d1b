package dev.berth.sandbox;

import dev.berth.api.Names;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import io.fabric8.kubernetes.client.informers.ResourceEventHandler;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import io.fabric8.kubernetes.client.informers.cache.Cache;
import java.net.HttpURLConnection;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Plays the kubelet of every simulated node.
 *
 * <p>One thread owns all state and takes the pod watch in order, so a deleted pod's devices are
 * free before any later pod is judged. Writes go to a pool. Each names the version that it was
 * decided on; if it loses, the watch brings the winner and the pod is looked at again.
 */
final class Kubelet implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Kubelet.class);
  private static final Duration RETRY = Duration.ofMillis(500);
  private static final int WRITERS = 16;

  private final KubernetesClient client;
  private final ScheduledThreadPoolExecutor loop = pool(1, "kubelet");
  private final ScheduledThreadPoolExecutor writers = pool(WRITERS, "kubelet-writer");
  private final SharedIndexInformer<Node> nodeWatch;
  private final SharedIndexInformer<ConfigMap> mapWatch;
  private final SharedIndexInformer<Pod> podWatch;

  private final Devices devices = new Devices();
  private final Map<String, Node> nodes = new HashMap<>();
  private final Map<String, SimulatedPod> podsByUid = new LinkedHashMap<>();
  private final Map<String, String> answeredVersionByUid = new HashMap<>();
  private boolean relisting;

  Kubelet(KubernetesClient client) {
    this.client = client;
    nodeWatch = client.nodes().withLabel(Names.SIMULATED, "true").runnableInformer(0);
    mapWatch = client.configMaps().inAnyNamespace().runnableInformer(0);
    podWatch = client.pods().inAnyNamespace().withoutField("spec.nodeName", "").runnableInformer(0);
  }

  void start() {
    // An API server that is starting refuses watches, which would end them for good.
    List.of(nodeWatch, mapWatch, podWatch)
        .forEach(watch -> watch.exceptionHandler((started, failure) -> started));
    nodeWatch.addEventHandler(new OnLoop<>(this::nodeChanged, this::nodeGone)).run();
    mapWatch.addEventHandler(new OnLoop<>(this::mapChanged, this::mapChanged)).run();
    podWatch.addEventHandler(new PodEvents()).run();
  }

  private void nodeChanged(Node node) {
    String name = remember(node).getMetadata().getName();
    syncAll(pod -> pod.pod().getSpec().getNodeName().equals(name));
  }

  /** A live read may be ahead of the watch. Versions are etcd's revisions here, so they compare. */
  private Node remember(Node node) {
    return nodes.merge(
        node.getMetadata().getName(), node, (a, b) -> revision(a) > revision(b) ? a : b);
  }

  private static long revision(Node node) {
    return Long.parseLong(node.getMetadata().getResourceVersion());
  }

  private void nodeGone(Node node) {
    nodes.remove(node.getMetadata().getName());
  }

  private void mapChanged(ConfigMap map) {
    String namespace = map.getMetadata().getNamespace();
    syncAll(pod -> pod.isPending() && pod.pod().getMetadata().getNamespace().equals(namespace));
  }

  private void podChanged(Pod latest) {
    SimulatedPod pod =
        podsByUid.computeIfAbsent(uid(latest), uid -> new SimulatedPod(latest, devices));
    pod.update(latest);
    sync(uid(latest));
  }

  private void podGone(Pod last) {
    answeredVersionByUid.remove(uid(last));
    SimulatedPod pod = podsByUid.remove(uid(last));
    if (pod != null) {
      pod.releaseDevices();
    }
  }

  private void syncAll(Predicate<SimulatedPod> affected) {
    podsByUid.values().stream().filter(affected).forEach(pod -> sync(uid(pod.pod())));
  }

  private void sync(String uid) {
    SimulatedPod simulated = podsByUid.get(uid);
    if (simulated == null || relisting) {
      return;
    }
    Pod pod = simulated.pod();
    Node node = nodes.get(pod.getSpec().getNodeName());
    if (node == null
        || pod.getMetadata().getResourceVersion().equals(answeredVersionByUid.get(uid))) {
      return;
    }
    if (simulated.awaitsAdmission()) {
      Optional<List<String>> claimed;
      try {
        // Nodes come by another watch, which may not yet show a device or a knob just added.
        if (simulated.isReservation() || devices.shortage(node, pod).isPresent()) {
          Node live = client.nodes().withName(node.getMetadata().getName()).get();
          node = live == null ? node : remember(live);
        }
        claimed =
            pod.isMarkedForDeletion() ? Optional.of(List.of()) : new ClaimedDevices(client).of(pod);
      } catch (KubernetesClientException e) {
        retry(pod, e);
        return;
      }
      if (claimed.isEmpty()) {
        onLoop(RETRY, () -> sync(uid(pod)));
        return;
      }
      simulated.admit(node, claimed.orElseThrow());
    }
    take(simulated.next(node, name -> cachedMap(pod, name), Instant.now()), pod);
  }

  private Optional<ConfigMap> cachedMap(Pod pod, String name) {
    String key = Cache.namespaceKeyFunc(pod.getMetadata().getNamespace(), name);
    return Optional.ofNullable(mapWatch.getStore().getByKey(key));
  }

  private void take(Step step, Pod pod) {
    if (step instanceof Step.Report report) {
      write(pod, () -> patchStatus(pod, report));
    } else if (step instanceof Step.Remove) {
      write(pod, () -> delete(pod));
    } else if (step instanceof Step.Wait wait) {
      onLoop(wait.delay(), () -> sync(uid(pod)));
    }
  }

  private void write(Pod pod, Runnable call) {
    answeredVersionByUid.put(uid(pod), pod.getMetadata().getResourceVersion());
    writers.execute(
        () -> {
          try {
            call.run();
          } catch (KubernetesClientException e) {
            if (e.getCode() != HttpURLConnection.HTTP_CONFLICT
                && e.getCode() != HttpURLConnection.HTTP_NOT_FOUND) {
              retry(pod, e);
            }
          }
        });
  }

  private void retry(Pod pod, KubernetesClientException cause) {
    if (!loop.isShutdown()) {
      LOG.warn("pod {}: trying again: {}", Cache.metaNamespaceKeyFunc(pod), cause.getMessage());
    }
    onLoop(
        RETRY,
        () -> {
          answeredVersionByUid.remove(uid(pod));
          sync(uid(pod));
        });
  }

  /** The status subresource takes annotations too, so a start is one write. */
  private void patchStatus(Pod pod, Step.Report report) {
    Map<String, Object> metadata =
        Map.of(
            "resourceVersion", pod.getMetadata().getResourceVersion(),
            "annotations", report.annotations());
    client
        .resource(pod)
        .subresource("status")
        .patch(
            PatchContext.of(PatchType.STRATEGIC_MERGE),
            client
                .getKubernetesSerialization()
                .asJson(Map.of("metadata", metadata, "status", report.status())));
  }

  private void delete(Pod pod) {
    client.raw(
        "/api/v1/namespaces/%s/pods/%s"
            .formatted(pod.getMetadata().getNamespace(), pod.getMetadata().getName()),
        "DELETE",
        Map.of("gracePeriodSeconds", 0, "preconditions", Map.of("uid", uid(pod))));
  }

  private void onLoop(Duration delay, Runnable task) {
    Runnable logged =
        () -> {
          try {
            task.run();
          } catch (RuntimeException e) {
            LOG.error("The simulated kubelet failed", e);
          }
        };
    var unused = loop.schedule(logged, delay.toNanos(), TimeUnit.NANOSECONDS);
  }

  private static String uid(HasMetadata object) {
    return object.getMetadata().getUid();
  }

  private static ScheduledThreadPoolExecutor pool(int threads, String name) {
    return new ScheduledThreadPoolExecutor(
        threads,
        task -> {
          Thread thread = new Thread(task, name);
          thread.setDaemon(true);
          return thread;
        },
        new ThreadPoolExecutor.DiscardPolicy());
  }

  @Override
  public void close() {
    List.of(podWatch, mapWatch, nodeWatch).forEach(SharedIndexInformer::close);
    loop.shutdownNow();
    writers.shutdownNow();
  }

  private class OnLoop<T extends HasMetadata> implements ResourceEventHandler<T> {
    private final Consumer<T> changed;
    private final Consumer<T> gone;

    OnLoop(Consumer<T> changed, Consumer<T> gone) {
      this.changed = changed;
      this.gone = gone;
    }

    @Override
    public void onAdd(T object) {
      onLoop(Duration.ZERO, () -> changed.accept(object));
    }

    @Override
    public void onUpdate(T before, T after) {
      // After a relist, an object that was made again under its old name arrives as an update.
      if (!uid(before).equals(uid(after))) {
        onDelete(before, true);
      }
      onAdd(after);
    }

    @Override
    public void onDelete(T object, boolean finalStateUnknown) {
      onLoop(Duration.ZERO, () -> gone.accept(object));
    }
  }

  /** A relist reports deletions last, so nothing is judged until it is over. */
  private final class PodEvents extends OnLoop<Pod> {
    PodEvents() {
      super(Kubelet.this::podChanged, Kubelet.this::podGone);
    }

    @Override
    public void onBeforeList(String lastVersion) {
      onLoop(Duration.ZERO, () -> relisting = true);
    }

    @Override
    public void onList(String version, boolean remainedEmpty) {
      onLoop(
          Duration.ZERO,
          () -> {
            relisting = false;
            syncAll(pod -> !pod.isPending());
            syncAll(SimulatedPod::isPending);
          });
    }
  }
}
