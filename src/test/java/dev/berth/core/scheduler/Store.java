package dev.berth.core.scheduler;

import static java.util.Objects.requireNonNullElse;

import dev.berth.api.KaiNames;
import dev.berth.api.Names;
import dev.berth.core.model.Change;
import dev.berth.core.model.Fact;
import dev.berth.core.model.Ref;
import dev.berth.core.model.claim.VmisKnown;
import dev.berth.core.sharing.ShareRequest;
import dev.berth.kube.convert.ClusterFacts;
import dev.berth.kube.convert.GangMarking;
import dev.berth.kube.convert.PodFacts;
import dev.berth.kube.convert.PodRequests;
import dev.berth.kube.devices.PodClaims;
import dev.berth.testing.PromisesOfPreemption;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSchedulingGate;
import io.fabric8.kubernetes.api.model.PodStatus;
import java.time.InstantSource;
import java.util.ArrayDeque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** The objects of a pretend cluster, and the changes to them that placement has yet to hear. */
final class Store {
  final Map<String, Pod> pods = new LinkedHashMap<>();
  final Map<String, Node> nodes = new LinkedHashMap<>();
  final Map<String, Fact> others = new LinkedHashMap<>();

  /** One queue per watch. Each keeps its order, and none keeps step with another. */
  final Map<Class<?>, Queue<Change>> unheard = new LinkedHashMap<>();

  final CustomStore custom = new CustomStore(this);

  final PromisesOfPreemption promises = new PromisesOfPreemption();
  private final InstantSource clock;

  long version;

  Store(InstantSource clock) {
    this.clock = clock;
    put(new VmisKnown());
  }

  /** Stores a pod, gated and prepared as the webhook would. */
  void admit(Pod pod) {
    ObjectMeta meta = pod.getMetadata();
    boolean fractional =
        Stream.of(ShareRequest.FRACTION, ShareRequest.MEMORY)
            .anyMatch(meta.getAnnotations()::containsKey);
    boolean asks =
        fractional
            || PodClaims.asks(pod)
            || PodRequests.of(pod).amounts().keySet().stream().anyMatch(name -> name.contains("/"));
    if ((asks || GangMarking.asks(pod)) && pod.getSpec().getNodeName() == null) {
      pod.getSpec().getSchedulingGates().add(new PodSchedulingGate(Names.GATE));
    }
    if (fractional) {
      meta.getAnnotations().putIfAbsent(KaiNames.SHARED_MAP, meta.getName() + "-shared-gpu");
    }
    create(pod);
  }

  void create(Pod pod) {
    ObjectMeta meta = pod.getMetadata();
    meta.setNamespace(requireNonNullElse(meta.getNamespace(), "team"));
    meta.setUid("uid-" + ++version);
    meta.setCreationTimestamp(stamp());
    pod.setStatus(new PodStatus());
    pod.getStatus().setPhase("Pending");
    pods.put(meta.getName(), pod);
    edit(meta.getName(), unchanged -> {});
  }

  /** A creation time that is later than all before it. */
  String stamp() {
    return clock.instant().plusNanos(++version).toString();
  }

  void edit(String name, Consumer<Pod> change) {
    Pod pod = pods.get(name);
    change.accept(pod);
    pod.getMetadata().setResourceVersion(Long.toString(++version));
    report(Change.seen(PodFacts.seen(pod)));
    promises.see(pod, version, false);
  }

  void deletePod(String name) {
    promises.see(pods.get(name), ++version, true);
    report(Change.gone(PodFacts.seen(pods.remove(name))));
  }

  /** The pod, unless it is gone or its name is now another's. */
  Optional<Pod> find(Ref ref) {
    return Optional.ofNullable(pods.get(ref.name()))
        .filter(pod -> pod.getMetadata().getUid().equals(ref.uid()));
  }

  void put(Node node) {
    Node before = nodes.put(node.getMetadata().getName(), node);
    node.getMetadata().setUid(before == null ? "uid-" + ++version : before.getMetadata().getUid());
    report(Change.seen(ClusterFacts.node(node)));
    promises.see(node, version, false);
  }

  void deleteNode(String name) {
    report(Change.gone(ClusterFacts.node(nodes.remove(name))));
  }

  void put(Fact fact) {
    others.put(fact.uid(), fact);
    report(Change.seen(fact));
  }

  void delete(String uid) {
    report(Change.gone(others.remove(uid)));
  }

  /** Everything, as a new process lists it. */
  List<Change> list() {
    return Stream.<Stream<? extends Fact>>of(
            pods.values().stream().map(PodFacts::seen),
            others.values().stream(),
            custom.objects.values().stream().map(CustomStore::fact),
            nodes.values().stream().map(ClusterFacts::node))
        .<Fact>flatMap(facts -> facts)
        .map(Change::seen)
        .toList();
  }

  void report(Change change) {
    unheard.computeIfAbsent(change.fact().getClass(), kind -> new ArrayDeque<>()).add(change);
  }
}
