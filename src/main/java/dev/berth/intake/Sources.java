package dev.berth.intake;

import dev.berth.api.KaiNames;
import dev.berth.bus.Registered;
import dev.berth.config.Settings;
import dev.berth.core.facts.Fact;
import dev.berth.core.facts.Key;
import dev.berth.core.facts.ObjectKind;
import dev.berth.core.facts.Served;
import dev.berth.core.facts.VmisKnown;
import dev.berth.core.placement.Rules;
import dev.berth.kube.ApiType;
import dev.berth.kube.AsIf;
import dev.berth.kube.BerthFacts;
import dev.berth.kube.ClusterFacts;
import dev.berth.kube.ClusterPolicies;
import dev.berth.kube.GangJson;
import dev.berth.kube.KaiFacts;
import dev.berth.kube.KubeVirtFacts;
import dev.berth.kube.KueueFacts;
import dev.berth.kube.Leases;
import dev.berth.kube.MixJson;
import dev.berth.kube.OwnerFacts;
import dev.berth.kube.PodFacts;
import dev.berth.kube.Webhooks;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Namespace;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.PersistentVolume;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaim;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.storage.StorageClass;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;

/** Everything that intake watches, for the role that this process has. */
final class Sources {
  private final KubernetesClient client;
  private final Watch.Loop loop;
  private final Inbox inbox;
  private final Settings settings;

  Sources(KubernetesClient client, Watch.Loop loop, Inbox inbox, Settings settings) {
    this.settings = settings;
    this.client = client;
    this.loop = loop;
    this.inbox = inbox;
  }

  /** May block. A binder alone watches only what KAI's own binder has the rights to. */
  List<Source> of(Rules.Role role) {
    ApiType requests = ApiType.of(ObjectKind.BIND_REQUEST);
    List<Source> sources =
        new ArrayList<>(
            List.of(
                pods(),
                watch(new Watch.Kind<>("nodes", client.nodes(), Node::new), ClusterFacts::node),
                watch(
                    new Watch.Kind<>(
                        "persistentvolumes", client.persistentVolumes(), PersistentVolume::new),
                    ClusterFacts::volume),
                watch(
                    new Watch.Kind<>(
                        "persistentvolumeclaims",
                        client.persistentVolumeClaims().inAnyNamespace(),
                        PersistentVolumeClaim::new),
                    ClusterFacts::volumeClaim)));
    if (role == Rules.Role.ONLY_BINDING) {
      sources.add(
          watch(Watch.Kind.untyped(client, requests).decidedOn(requests), KaiFacts::bindRequest));
      return sources;
    }
    BerthFacts.warmUp(client.getKubernetesSerialization());
    sources.add(
        watch(
            new Watch.Kind<>("namespaces", client.namespaces(), Namespace::new),
            ClusterFacts::namespace));
    sources.add(
        watch(
            new Watch.Kind<>(
                "storageclasses", client.storage().v1().storageClasses(), StorageClass::new),
            ClusterFacts::storageClass));
    for (ApiType type : List.of(OwnerFacts.JOB, OwnerFacts.STATEFUL_SET)) {
      sources.add(watch(Watch.Kind.untyped(client, type), object -> OwnerFacts.of(object, type)));
    }
    sources.add(watch(Watch.Kind.named(client, MixJson.TYPE, MixJson.KEY), MixJson::read));
    if (role == Rules.Role.ALL) {
      sources.add(
          watch(Watch.Kind.named(client, Leases.TYPE, new Key("", KaiNames.LEASE)), Leases::read));
    }
    customKinds().forEach(plan -> sources.add(new CustomKind(plan, client, loop, inbox)));
    return sources;
  }

  /** Reports one object after each change, and once if there is none. */
  <V> Source one(
      ApiType type,
      Key key,
      Function<GenericKubernetesResource, V> read,
      Consumer<Optional<V>> report) {
    return new Watch<>(
        Watch.Kind.named(client, type, key),
        object -> Map.entry(object.getMetadata().getUid(), read.apply(object)),
        new Single<>(report),
        loop);
  }

  /** The objects that register the webhook. */
  List<Source> registration(Consumer<Registered> report) {
    Map<ApiType, Key> keys = new HashMap<>();
    Webhooks.CONFIGURATIONS.forEach(type -> keys.put(type, Webhooks.CONFIGURATION_KEY));
    if (settings.admission().usesSecret()) {
      keys.put(Webhooks.SECRET, Webhooks.SECRET_KEY);
    }
    return keys.entrySet().stream()
        .map(
            each ->
                one(
                    each.getKey(),
                    each.getValue(),
                    object -> new JsonObject(client.getKubernetesSerialization().asJson(object)),
                    seen ->
                        report.accept(
                            new Registered(each.getKey().kind(), seen.orElseGet(JsonObject::new)))))
        .toList();
  }

  private Source pods() {
    Watch.Kind<Pod> kind =
        new Watch.Kind<>("pods", client.pods().inAnyNamespace(), Pod::new)
            .decidedOn(ApiType.of(ObjectKind.POD));
    return settings.observes()
        ? new Watch<>(kind, pod -> AsIf.observed(pod, settings), new ObservedPods(inbox), loop)
        : watch(kind, pod -> PodFacts.seen(AsIf.stockScheduled(pod, settings)));
  }

  private static Stream<CustomKind.Plan> customKinds() {
    return Stream.concat(
        Stream.of(
            CustomKind.Plan.essential(ObjectKind.CLASS, BerthFacts::gpuClass),
            CustomKind.Plan.essential(ObjectKind.BUDGET, BerthFacts::budget),
            CustomKind.Plan.essential(ObjectKind.CLAIM, BerthFacts::claim),
            CustomKind.Plan.essential(ObjectKind.GANG, GangJson::read),
            CustomKind.Plan.essential(ObjectKind.BIND_REQUEST, KaiFacts::bindRequest),
            CustomKind.Plan.optional(ApiType.of(ObjectKind.VMI), KubeVirtFacts::vmi)
                .marking(new VmisKnown(), null),
            CustomKind.Plan.optional(ApiType.of(ObjectKind.VM), KubeVirtFacts::vm),
            CustomKind.Plan.optional(ApiType.KUBEVIRT, KubeVirtFacts::kubeVirt),
            CustomKind.Plan.optional(ClusterPolicies.TYPE, ClusterPolicies::read),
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

  private <T extends HasMetadata> Source watch(Watch.Kind<T> kind, Function<T, Fact> toFact) {
    return new Watch<>(kind, toFact, inbox, loop);
  }
}
