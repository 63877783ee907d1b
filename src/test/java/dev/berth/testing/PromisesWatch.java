package dev.berth.testing;

import static org.awaitility.Awaitility.await;

import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.PodList;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.Watch;
import io.fabric8.kubernetes.client.Watcher;
import io.fabric8.kubernetes.client.WatcherException;
import io.fabric8.kubernetes.client.informers.ResourceEventHandler;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.awaitility.core.ConditionTimeoutException;

/** Replays one ordered pod watch, so that each state checked is one that the cluster was in. */
final class PromisesWatch implements Promises.Watcher {
  private final KubernetesClient client;
  private final SharedIndexInformer<Node> nodes;
  private volatile Watch watch;
  private final Map<String, Pod> podsByUid = new LinkedHashMap<>();
  private final Set<String> broken = new LinkedHashSet<>();
  private volatile long seenRevision;
  private final PromisesOfPreemption preemptions = new PromisesOfPreemption();
  private final List<SharedIndexInformer<GenericKubernetesResource>> custom;

  PromisesWatch(KubernetesClient client) {
    this.client = client;
    nodes = client.nodes().inform(new States<>());
    custom =
        Stream.of("GPUBudget", "GPUPreemption")
            .map(kind -> Custom.in(client, kind, "").inform(new States<>()))
            .toList();
    follow();
  }

  private synchronized void follow() {
    podsByUid.clear();
    PodList start = client.pods().inAnyNamespace().list();
    start.getItems().forEach(pod -> podsByUid.put(pod.getMetadata().getUid(), pod));
    start.getItems().forEach(pod -> preemptions.see(pod, revision(pod), false));
    checkOnLiveNodes();
    String version = start.getMetadata().getResourceVersion();
    seenRevision = Long.parseLong(version);
    watch = client.pods().inAnyNamespace().withResourceVersion(version).watch(new Events());
  }

  private synchronized void apply(Watcher.Action action, Pod pod) {
    preemptions.see(pod, revision(pod), action == Watcher.Action.DELETED);
    if (action == Watcher.Action.DELETED) {
      podsByUid.remove(pod.getMetadata().getUid());
    } else {
      Pod before = podsByUid.put(pod.getMetadata().getUid(), pod);
      if (before == null || !checkedParts(before).equals(checkedParts(pod))) {
        checkAfter(pod);
      }
    }
    seenRevision = revision(pod);
  }

  /** Of the fields that can change, those that {@link Promises#ALWAYS} reads. */
  private static List<?> checkedParts(Pod pod) {
    return Arrays.asList(
        pod.getMetadata().getLabels(),
        pod.getMetadata().getAnnotations(),
        PromisesSnapshot.nodeOf(pod),
        PromisesSnapshot.isLive(pod),
        pod.getStatus().getReason());
  }

  /** Nodes come by another watch, which may be behind: a pod is not blamed or excused for that. */
  private void checkAfter(Pod changed) {
    boolean onUnknownNode =
        PromisesSnapshot.nodeOf(changed)
            .filter(n -> nodes.getStore().getByKey(n) == null)
            .isPresent();
    if (onUnknownNode || !broken.containsAll(findings(nodes.getStore().list()))) {
      checkOnLiveNodes();
    }
  }

  private void checkOnLiveNodes() {
    broken.addAll(findings(client.nodes().list().getItems()));
  }

  private List<String> findings(Collection<Node> known) {
    return Promises.check(
        Promises.ALWAYS, new PromisesSnapshot(known, podsByUid.values(), List.of()));
  }

  /** A watch that stopped checking must not pass for one that found nothing. */
  private synchronized void giveUp(Exception cause) {
    broken.add("the promises could not be checked: " + cause);
    seenRevision = Long.MAX_VALUE;
  }

  @Override
  public List<String> broken() {
    // A list cannot tell how far the watch has to come, since deleted pods are not in it. A write
    // can: the watch has shown everything before it once it shows the write.
    Pod marker = client.resource(marker()).create();
    client.resource(marker).delete();
    await()
        .atMost(Duration.ofSeconds(60))
        .pollInterval(Duration.ofMillis(10))
        .until(() -> seenRevision >= revision(marker));
    // The other watches, and the Events, may be a moment behind that on pods.
    List<String> late = new ArrayList<>();
    try {
      await()
          .atMost(Duration.ofSeconds(10))
          .pollDelay(Duration.ZERO)
          .pollInSameThread()
          .until(
              () -> {
                late.clear();
                late.addAll(preemptions.broken(abandoned()));
                return late.isEmpty();
              });
    } catch (ConditionTimeoutException lasting) {
      // They are reported with the rest.
    }
    synchronized (this) {
      return Stream.concat(broken.stream(), late.stream()).toList();
    }
  }

  @Override
  public void expectMinRunTime(Duration time) {
    preemptions.expectMinRunTime(time);
  }

  private Map<String, String> abandoned() {
    return client
        .v1()
        .events()
        .inAnyNamespace()
        .withField("reason", "PreemptionAbandoned")
        .list()
        .getItems()
        .stream()
        .collect(
            Collectors.toMap(
                event -> event.getInvolvedObject().getUid(),
                event -> event.getMessage(),
                String::concat));
  }

  private static Pod marker() {
    return new PodBuilder()
        .withNewMetadata()
        .withNamespace("kube-system")
        .withGenerateName("promises-marker-")
        .endMetadata()
        .withNewSpec()
        .withSchedulerName("nobody")
        .addNewContainer()
        .withName("none")
        .withImage("none")
        .endContainer()
        .endSpec()
        .build();
  }

  private static long revision(HasMetadata object) {
    return Long.parseLong(object.getMetadata().getResourceVersion());
  }

  @Override
  public void close() {
    watch.close();
    nodes.close();
    custom.forEach(SharedIndexInformer::close);
  }

  private final class States<T extends HasMetadata> implements ResourceEventHandler<T> {
    @Override
    public void onAdd(T object) {
      preemptions.see(object, revision(object), false);
    }

    @Override
    public void onUpdate(T before, T object) {
      onAdd(object);
    }

    /** When an object went that was missed is not known, so it is taken to have gone last. */
    @Override
    public void onDelete(T object, boolean missed) {
      preemptions.see(object, missed ? Long.MAX_VALUE : revision(object), true);
    }
  }

  private final class Events implements Watcher<Pod> {
    @Override
    public void eventReceived(Action action, Pod pod) {
      try {
        if (action != Action.BOOKMARK) {
          apply(action, pod);
        }
      } catch (RuntimeException e) {
        giveUp(e);
      }
    }

    @Override
    public void onClose(WatcherException cause) {
      if (cause.isHttpGone()) {
        // An API server that has restarted has forgotten the events that were on their way.
        System.err.println("The promises are checked on from a new list");
        var unused =
            CompletableFuture.runAsync(
                    () ->
                        TestCluster.eventually(
                            PromisesWatch.this::follow, KubernetesClientException.class))
                .exceptionally(
                    failure -> {
                      giveUp(cause);
                      return null;
                    });
      } else {
        giveUp(cause);
      }
    }
  }
}
