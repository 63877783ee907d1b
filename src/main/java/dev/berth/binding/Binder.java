package dev.berth.binding;

import static java.util.Objects.requireNonNullElse;

import dev.berth.api.KaiNames;
import dev.berth.bus.Addresses;
import dev.berth.bus.Bus;
import dev.berth.core.commands.Command;
import dev.berth.core.model.Ref;
import dev.berth.core.model.Share;
import dev.berth.core.model.pod.PodFact;
import dev.berth.kube.client.ApiException;
import dev.berth.kube.client.ApiPaths;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.KubeApi;
import dev.berth.kube.client.Reply;
import dev.berth.kube.client.Unis;
import dev.berth.kube.convert.PodFacts;
import dev.berth.kube.convert.PodSharing;
import io.fabric8.kubernetes.api.model.Pod;
import io.micrometer.core.instrument.Counter;
import io.smallrye.mutiny.CompositeException;
import io.smallrye.mutiny.Uni;
import io.vertx.core.json.JsonObject;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** The steps of one bind, and the one place that undoes them. */
final class Binder {
  /** The lane always answers, within its own timeout. */
  private static final Duration PATIENCE = Duration.ofDays(1);

  private final Bus bus;
  private final KubeApi api;
  private final List<Plugin> plugins;
  private final Counter rollbacks;

  Binder(Bus bus, KubeApi api, List<Plugin> plugins, Counter rollbacks) {
    this.bus = bus;
    this.api = api;
    this.plugins = plugins;
    this.rollbacks = rollbacks;
  }

  /** Fails, with a message fit for the request, only if the pod is known not to be bound. */
  Uni<Void> bind(Command.Bind command, Bind bind) {
    return Uni.createFrom()
        .deferred(() -> reserve(command, bind))
        .call(() -> Unis.inOrder(plugins, plugin -> prepare(plugin, bind)))
        .call(() -> mark(bind))
        .invoke(bind::checkWanted)
        .call(() -> post(bind, 1))
        .onFailure()
        .recoverWithUni(failure -> rollBackUnlessBound(bind, failure));
  }

  private Uni<Void> reserve(Command.Bind command, Bind bind) {
    if (!bind.request.shared()) {
      return Uni.createFrom().voidItem();
    }
    String invalid = bind.pod.sharing().invalid();
    Bind.require(invalid == null, String.valueOf(invalid));
    Command.Reserve reserve =
        new Command.Reserve(
            command.attempt(), bind.node.name(), bind.request.groups(), !command.scalingUp(), null);

    return bind.unlessCancelled(Unis.of(bus.ask(Addresses.RESERVE, reserve, PATIENCE)))
        .invoke(gpuIds -> bind.gpuIds = gpuIds)
        .replaceWithVoid();
  }

  private static Uni<Void> prepare(Plugin plugin, Bind bind) {
    bind.checkWanted();
    return plugin.prepare(bind);
  }

  private static JsonObject annotations(Bind bind) {
    JsonObject annotations = JsonObject.of(KaiNames.RECEIVED_TYPE, bind.request.type());
    bind.annotations.forEach(annotations::put);
    return bind.request.numaZones() == null
        ? annotations
        : annotations.put(KaiNames.NUMA_ZONES, bind.request.numaZones());
  }

  /**
   * The request keeps the groups until this write. A Binding can carry annotations, but no labels,
   * so a pod that needs none is spared it.
   */
  private Uni<Void> mark(Bind bind) {
    JsonObject labels = withoutGroups(bind.pod);
    Share share = bind.pod.demand().share();
    if (bind.request.shared()) {
      List<String> groups = bind.request.groups();
      PodSharing.groupLabels(groups, groups.size() > 1 || (share != null && share.devices() > 1))
          .forEach(labels::put);
    }
    return labels.isEmpty()
        ? Uni.createFrom().voidItem()
        : patch(bind, JsonObject.of("labels", labels, "annotations", annotations(bind)))
            .invoke(reply -> reply.orFail("label the pod"))
            .replaceWithVoid();
  }

  private Uni<Void> post(Bind bind, int tried) {
    Ref pod = bind.pod.ref();
    JsonObject binding =
        JsonObject.of(
            "apiVersion",
            "v1",
            "kind",
            "Binding",
            "metadata",
            JsonObject.of(
                "name",
                pod.name(),
                "namespace",
                pod.namespace(),
                "uid",
                pod.uid(),
                "annotations",
                annotations(bind)),
            "target",
            JsonObject.of("kind", "Node", "name", bind.node.name()));
    return api.send(Call.create(ApiPaths.of(pod) + "/binding", binding))
        .chain(
            reply ->
                reply.retriable() && tried < KubeApi.TRIES
                    ? api.backOff(tried, reply.retryAfter()).chain(() -> post(bind, tried + 1))
                    : Uni.createFrom().item(reply.orFail("bind the pod")).replaceWithVoid());
  }

  /** A Binding can land though its reply is lost, and the pod then needs all that it was given. */
  private Uni<Void> rollBackUnlessBound(Bind bind, Throwable failure) {
    return api.<Optional<Pod>>readPatiently(() -> api.livePod(bind.pod.ref()))
        .map(live -> live.map(PodFacts::of))
        .chain(
            live ->
                live.filter(pod -> pod.scheduling().node() != null).isPresent()
                    ? Uni.createFrom().voidItem()
                    : rollBack(bind, live, failure));
  }

  /** Every step runs, whatever the others do. */
  private Uni<Void> rollBack(Bind bind, Optional<PodFact> live, Throwable failure) {
    rollbacks.increment();
    List<String> problems = new ArrayList<>(List.of(messageOf(failure)));
    List<Supplier<Uni<?>>> steps = new ArrayList<>();
    plugins.forEach(plugin -> steps.add(0, () -> plugin.rollBack(bind)));
    live.filter(pod -> bind.request.shared())
        .map(Binder::withoutGroups)
        .filter(labels -> !labels.isEmpty())
        .ifPresent(
            labels ->
                steps.add(
                    () ->
                        patch(bind, JsonObject.of("labels", labels))
                            .invoke(reply -> reply.orFail("remove the pod's group labels"))));
    return Unis.inOrder(
            steps,
            step ->
                Uni.createFrom()
                    .<Object>deferred(step)
                    .onFailure()
                    .recoverWithItem(also -> problems.add("in rolling back, " + messageOf(also))))
        .chain(() -> Uni.createFrom().failure(new ApiException(String.join("; ", problems))));
  }

  private Uni<Reply> patch(Bind bind, JsonObject metadata) {
    return api.persist(
        Call.mergePatch(
                ApiPaths.of(bind.pod.ref()),
                JsonObject.of("metadata", metadata.put("uid", bind.pod.uid())))
            .briefly());
  }

  private static JsonObject withoutGroups(PodFact pod) {
    JsonObject labels = new JsonObject();
    pod.labels().keySet().stream().filter(PodSharing::isGroupLabel).forEach(labels::putNull);
    return labels;
  }

  static String messageOf(Throwable failure) {
    return failure instanceof CompositeException several
        ? several.getCauses().stream().map(Binder::messageOf).collect(Collectors.joining("; "))
        : requireNonNullElse(failure.getMessage(), failure.toString());
  }
}
