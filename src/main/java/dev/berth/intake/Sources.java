package dev.berth.intake;

import dev.berth.api.KaiNames;
import dev.berth.bus.Registered;
import dev.berth.config.Settings;
import dev.berth.core.model.CrdInstalled;
import dev.berth.core.model.Fact;
import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.claim.VmisKnown;
import dev.berth.core.model.cluster.BudgetsMissing;
import dev.berth.core.planning.SchedulerConfig;
import dev.berth.kube.calls.Discovery;
import dev.berth.kube.calls.Leases;
import dev.berth.kube.calls.Webhooks;
import dev.berth.kube.client.ApiException;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.convert.BerthFacts;
import dev.berth.kube.convert.HistogramJson;
import dev.berth.kube.convert.PodFacts;
import dev.berth.kube.devices.DeviceFacts;
import dev.berth.kube.json.Jsons;
import dev.berth.kube.kinds.Kind;
import dev.berth.kube.manifests.AsIf;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Pod;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Everything that intake watches, for the role that this process has. */
final class Sources {
  private static final Set<ApiType> FOR_BINDING =
      Set.of(
          Kind.POD.type(),
          Kind.NODE.type(),
          ApiType.VOLUME,
          ApiType.VOLUME_CLAIM,
          ApiType.of(ObjectKind.BIND_REQUEST));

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
    if (role == SchedulerConfig.Role.ONLY_BINDING) {
      return Kind.ALL.stream()
          .filter(kind -> FOR_BINDING.contains(kind.type()))
          .map(this::plain)
          .toList();
    }
    BerthFacts.warmUp();
    List<Source> sources = new ArrayList<>();
    for (Kind<?> kind : Kind.ALL) {
      if (kind.presence() != Kind.Presence.DRA) {
        sources.add(kind.presence() == Kind.Presence.BUILT_IN ? plain(kind) : custom(kind));
      } else if (settings.readsDra()) {
        ofDra(kind).ifPresent(sources::add);
      }
    }
    if (role == SchedulerConfig.Role.ALL) {
      sources.add(watch(Watched.named(Leases.TYPE, new Key("", KaiNames.LEASE)), Leases::read));
    }
    return sources;
  }

  private <T extends HasMetadata> Source plain(Kind<T> kind) {
    if (kind.is(ObjectKind.POD)) {
      return pods();
    }
    if (kind.type().equals(HistogramJson.TYPE)) {
      return watch(Watched.named(HistogramJson.TYPE, HistogramJson.KEY), HistogramJson::read);
    }
    return watch(
        Watched.all(kind.type(), kind.model())
            .decidedOn(kind.presence() == Kind.Presence.ESSENTIAL_CRD),
        kind.toFact());
  }

  /** A cluster has DeviceTaintRules only behind a feature gate. */
  private <T extends HasMetadata> Optional<Source> ofDra(Kind<T> kind) {
    Optional<ApiType> served =
        kind.versions().filter(new Discovery(loop.transport())::serves).findFirst();
    if (served.isEmpty() && !kind.type().equals(DeviceFacts.TAINT_RULE)) {
      throw new ApiException(
          "gpuDrivers needs the API "
              + kind.type().apiVersion()
              + ", which this cluster does not serve; it came with Kubernetes 1.34");
    }
    return served.map(
        type ->
            watch(
                Watched.all(type, kind.model()).decidedOn(type.equals(DeviceFacts.CLAIM)),
                kind.toFact()));
  }

  private <T extends HasMetadata> Source custom(Kind<T> kind) {
    Target<Fact> facts =
        kind.is(ObjectKind.BUDGET)
            ? new DeletedBudgets(inbox, loop, settings.budgets().deleteGrace())
            : inbox;
    return new CustomKind<>(
        kind, markers(kind), loop, facts, () -> forgotten.accept(kind.type().plural()));
  }

  /** The facts that say something about a whole kind. */
  private Map<CustomKind.While, Fact> markers(Kind<?> kind) {
    if (kind.is(ObjectKind.BUDGET) && !settings.observes()) {
      return Map.of(CustomKind.While.MISSING, new BudgetsMissing());
    }
    if (kind.is(ObjectKind.VMI)) {
      return Map.of(CustomKind.While.KNOWN, new VmisKnown());
    }
    return Stream.of(ObjectKind.WORKLOAD, ObjectKind.POD_GROUP)
        .filter(kind::is)
        .collect(Collectors.toMap(each -> CustomKind.While.SERVED, CrdInstalled::new));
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

  private <T extends HasMetadata> Source watch(Watched<T> kind, Function<T, Fact> toFact) {
    return new Watch<>(kind, toFact, inbox, loop);
  }
}
