package dev.berth.intake;

import dev.berth.bus.Addresses;
import dev.berth.bus.Bus;
import dev.berth.core.facts.Fact;
import dev.berth.core.facts.ObjectKind;
import dev.berth.core.facts.Served;
import dev.berth.core.facts.VmisKnown;
import dev.berth.kube.ApiType;
import dev.berth.kube.BerthFacts;
import dev.berth.kube.ClusterFacts;
import dev.berth.kube.GangJson;
import dev.berth.kube.KaiFacts;
import dev.berth.kube.KubeVirtFacts;
import dev.berth.kube.KueueFacts;
import dev.berth.kube.OwnerFacts;
import dev.berth.kube.PodFacts;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Namespace;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.PersistentVolume;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaim;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.storage.StorageClass;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.VerticleBase;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Sends placement whole batches of changes, one at a time, once every watch has synced. */
public final class IntakeVerticle extends VerticleBase {
  private static final Logger LOG = LoggerFactory.getLogger(IntakeVerticle.class);

  /** Placement always answers. A batch is never sent again, so this only has to be long. */
  private static final Duration PATIENCE = Duration.ofHours(1);

  private final Bus bus;
  private final KubernetesClient client;
  private final Inbox inbox = new Inbox();
  private final Promise<Void> synced = Promise.promise();
  private List<Source> watches = List.of();
  private boolean sending;

  public IntakeVerticle(Bus bus, KubernetesClient client) {
    this.bus = bus;
    this.client = client;
  }

  /** Completes when placement has taken in the whole cluster. */
  public Future<Void> synced() {
    return synced.future();
  }

  @Override
  public Future<?> start() {
    bus.answer(Addresses.WATCH_PROBLEMS, unused -> Future.succeededFuture(problems()));
    Watch.Loop loop = new Watch.Loop(context, this::flush);
    // The client may block on credentials.
    return vertx
        .executeBlocking(() -> watches(loop))
        .compose(
            made -> {
              watches = made;
              return vertx.executeBlocking(() -> each(made, Source::start));
            });
  }

  @Override
  public Future<?> stop() {
    List<Source> running = watches;
    return vertx.executeBlocking(() -> each(running, Source::stop));
  }

  private List<Source> watches(Watch.Loop loop) {
    BerthFacts.warmUp(client.getKubernetesSerialization());
    Stream<Source> builtIn =
        Stream.of(
            watch(
                new Watch.Kind<>("pods", client.pods().inAnyNamespace(), Pod::new),
                PodFacts::seen,
                loop),
            watch(new Watch.Kind<>("nodes", client.nodes(), Node::new), ClusterFacts::node, loop),
            watch(
                new Watch.Kind<>("namespaces", client.namespaces(), Namespace::new),
                ClusterFacts::namespace,
                loop),
            watch(
                new Watch.Kind<>(
                    "persistentvolumes", client.persistentVolumes(), PersistentVolume::new),
                ClusterFacts::volume,
                loop),
            watch(
                new Watch.Kind<>(
                    "persistentvolumeclaims",
                    client.persistentVolumeClaims().inAnyNamespace(),
                    PersistentVolumeClaim::new),
                ClusterFacts::volumeClaim,
                loop),
            watch(
                new Watch.Kind<>(
                    "storageclasses", client.storage().v1().storageClasses(), StorageClass::new),
                ClusterFacts::storageClass,
                loop));
    Stream<Source> owners =
        Stream.of(OwnerFacts.JOB, OwnerFacts.STATEFUL_SET)
            .map(
                type ->
                    watch(
                        Watch.Kind.untyped(client, type),
                        object -> OwnerFacts.of(object, type),
                        loop));
    Stream<Source> custom = customKinds().map(plan -> new CustomKind(plan, client, loop, inbox));
    return Stream.of(builtIn, owners, custom).flatMap(sources -> sources).toList();
  }

  private static Stream<CustomKind.Plan> customKinds() {
    return Stream.concat(
        Stream.of(
            CustomKind.Plan.essential(ObjectKind.CLASS, BerthFacts::gpuClass),
            CustomKind.Plan.essential(ObjectKind.BUDGET, BerthFacts::budget),
            CustomKind.Plan.essential(ObjectKind.CLAIM, BerthFacts::claim),
            CustomKind.Plan.essential(ObjectKind.GANG, GangJson::read),
            CustomKind.Plan.optional(ApiType.of(ObjectKind.VMI), KubeVirtFacts::vmi)
                .marking(new VmisKnown(), null),
            CustomKind.Plan.optional(ApiType.of(ObjectKind.VM), KubeVirtFacts::vm),
            CustomKind.Plan.optional(ApiType.KUBEVIRT, KubeVirtFacts::kubeVirt),
            CustomKind.Plan.optional(
                    ApiType.of(ObjectKind.WORKLOAD), KueueFacts::workload, "v1beta1")
                .marking(null, new Served(ObjectKind.WORKLOAD)),
            CustomKind.Plan.optional(ApiType.of(ObjectKind.POD_GROUP), KaiFacts::podGroup)
                .marking(null, new Served(ObjectKind.POD_GROUP))),
        OwnerFacts.CUSTOM.stream()
            .map(
                type ->
                    CustomKind.Plan.optional(type, object -> OwnerFacts.of(object, type), "v1")));
  }

  private <T extends HasMetadata> Source watch(
      Watch.Kind<T> kind, Function<T, Fact> toFact, Watch.Loop loop) {
    return new Watch<>(kind, toFact, inbox, loop);
  }

  private static boolean each(List<Source> watches, Consumer<Source> action) {
    watches.forEach(action);
    return true;
  }

  private List<String> problems() {
    List<String> problems = watches.stream().flatMap(watch -> watch.problem().stream()).toList();
    return problems.isEmpty() && !synced.future().isComplete()
        ? List.of("still building the ledger")
        : problems;
  }

  private void flush() {
    boolean due = !inbox.isEmpty() || !synced.future().isComplete();
    if (sending || !due || watches.stream().anyMatch(Source::listing)) {
      return;
    }
    sending = true;
    bus.ask(Addresses.FACTS, inbox.take(), PATIENCE)
        .onFailure(failure -> LOG.error("Placement did not take a batch of changes", failure))
        .onSuccess(
            taken -> {
              sending = false;
              synced.tryComplete();
              flush();
            });
  }
}
