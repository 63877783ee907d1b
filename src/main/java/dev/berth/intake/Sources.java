package dev.berth.intake;

import dev.berth.api.KaiNames;
import dev.berth.bus.Registered;
import dev.berth.config.Settings;
import dev.berth.core.facts.BudgetsMissing;
import dev.berth.core.facts.CrdInstalled;
import dev.berth.core.facts.Fact;
import dev.berth.core.facts.Key;
import dev.berth.core.facts.ObjectKind;
import dev.berth.core.facts.VmisKnown;
import dev.berth.core.placement.SchedulerConfig;
import dev.berth.kube.ApiType;
import dev.berth.kube.AsIf;
import dev.berth.kube.BerthFacts;
import dev.berth.kube.ClusterFacts;
import dev.berth.kube.ClusterPolicies;
import dev.berth.kube.GangJson;
import dev.berth.kube.HistogramJson;
import dev.berth.kube.Jsons;
import dev.berth.kube.KaiFacts;
import dev.berth.kube.Kinds;
import dev.berth.kube.KubeVirtFacts;
import dev.berth.kube.KueueFacts;
import dev.berth.kube.Leases;
import dev.berth.kube.OwnerFacts;
import dev.berth.kube.PodFacts;
import dev.berth.kube.ResourceQuotaFacts;
import dev.berth.kube.Webhooks;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Namespace;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.PersistentVolume;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaim;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.ResourceQuota;
import io.fabric8.kubernetes.api.model.storage.StorageClass;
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
  private final Loop loop;
  private final Inbox inbox;
  private final Settings settings;
  private final Consumer<String> forgotten;

  /** {@code forgotten} is told of each optional kind that Berth may no longer watch. */
  Sources(Loop loop, Inbox inbox, Settings settings, Consumer<String> forgotten) {
    this.loop = loop;
    this.inbox = inbox;
    this.settings = settings;
    this.forgotten = forgotten;
  }

  /** A binder alone watches only what KAI's own binder has the rights to. */
  List<Source> of(SchedulerConfig.Role role) {
    List<Source> sources =
        new ArrayList<>(
            List.of(
                pods(),
                watch(Watched.all(Kinds.NODE, Node.class), ClusterFacts::node),
                watch(Watched.all(ApiType.VOLUME, PersistentVolume.class), ClusterFacts::volume),
                watch(
                    Watched.all(ApiType.VOLUME_CLAIM, PersistentVolumeClaim.class),
                    ClusterFacts::volumeClaim)));
    if (role == SchedulerConfig.Role.ONLY_BINDING) {
      sources.add(
          watch(
              Watched.all(ApiType.of(ObjectKind.BIND_REQUEST)).decidedOn(true),
              KaiFacts::bindRequest));
      return sources;
    }
    BerthFacts.warmUp();
    sources.add(watch(Watched.all(ApiType.NAMESPACE, Namespace.class), ClusterFacts::namespace));
    sources.add(
        watch(Watched.all(ApiType.STORAGE_CLASS, StorageClass.class), ClusterFacts::storageClass));
    sources.add(
        watch(Watched.all(ResourceQuotaFacts.TYPE, ResourceQuota.class), ResourceQuotaFacts::read));
    for (ApiType type : List.of(OwnerFacts.JOB, OwnerFacts.STATEFUL_SET)) {
      sources.add(watch(Watched.all(type), object -> OwnerFacts.of(object, type)));
    }
    sources.add(watch(Watched.named(HistogramJson.TYPE, HistogramJson.KEY), HistogramJson::read));
    if (role == SchedulerConfig.Role.ALL) {
      sources.add(watch(Watched.named(Leases.TYPE, new Key("", KaiNames.LEASE)), Leases::read));
    }
    CustomKind.Plan budgets = CustomKind.Plan.essential(ObjectKind.BUDGET, BerthFacts::budget);
    sources.add(
        custom(
            settings.observes()
                ? budgets
                : budgets.marking(CustomKind.While.MISSING, new BudgetsMissing()),
            new DeletedBudgets(inbox, loop, settings.budgets().deleteGrace())));
    customKinds().forEach(plan -> sources.add(custom(plan, inbox)));
    return sources;
  }

  private Source custom(CustomKind.Plan plan, Target<Fact> facts) {
    return new CustomKind(plan, loop, facts, () -> forgotten.accept(plan.type().plural()));
  }

  /** Reports one object after each change, and once if there is none. */
  <V> Source one(
      ApiType type,
      Key key,
      Function<GenericKubernetesResource, V> read,
      Consumer<Optional<V>> report) {
    return new Watch<>(
        Watched.named(type, key),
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
                    Jsons::of,
                    seen ->
                        report.accept(
                            new Registered(each.getKey().kind(), seen.orElseGet(JsonObject::new)))))
        .toList();
  }

  private Source pods() {
    Watched<Pod> kind = Watched.all(ApiType.of(ObjectKind.POD), Pod.class).decidedOn(true);
    return settings.observes()
        ? new Watch<>(kind, pod -> AsIf.observed(pod, settings), new ObservedPods(inbox), loop)
        : watch(kind, pod -> PodFacts.seen(AsIf.stockScheduled(pod, settings)));
  }

  private static Stream<CustomKind.Plan> customKinds() {
    return Stream.concat(
        Stream.of(
            CustomKind.Plan.essential(ObjectKind.CLASS, BerthFacts::gpuClass),
            CustomKind.Plan.essential(ObjectKind.CLAIM, BerthFacts::claim),
            CustomKind.Plan.essential(ObjectKind.GANG, GangJson::read),
            CustomKind.Plan.essential(ObjectKind.BIND_REQUEST, KaiFacts::bindRequest),
            CustomKind.Plan.optional(ApiType.of(ObjectKind.VMI), KubeVirtFacts::vmi)
                .marking(CustomKind.While.KNOWN, new VmisKnown()),
            CustomKind.Plan.optional(ApiType.of(ObjectKind.VM), KubeVirtFacts::vm),
            CustomKind.Plan.optional(ApiType.KUBEVIRT, KubeVirtFacts::kubeVirt),
            CustomKind.Plan.optional(ClusterPolicies.TYPE, ClusterPolicies::read),
            CustomKind.Plan.optional(
                    ApiType.of(ObjectKind.WORKLOAD), KueueFacts::workload, "v1beta1")
                .marking(CustomKind.While.SERVED, new CrdInstalled(ObjectKind.WORKLOAD)),
            CustomKind.Plan.optional(ApiType.of(ObjectKind.POD_GROUP), KaiFacts::podGroup)
                .marking(CustomKind.While.SERVED, new CrdInstalled(ObjectKind.POD_GROUP))),
        OwnerFacts.CUSTOM.stream()
            .map(
                type ->
                    CustomKind.Plan.optional(type, object -> OwnerFacts.of(object, type), "v1")));
  }

  private <T extends HasMetadata> Source watch(Watched<T> kind, Function<T, Fact> toFact) {
    return new Watch<>(kind, toFact, inbox, loop);
  }
}
