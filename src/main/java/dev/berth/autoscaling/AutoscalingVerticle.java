package dev.berth.autoscaling;

import static java.util.Objects.requireNonNull;

import dev.berth.bus.Addresses;
import dev.berth.bus.Bus;
import dev.berth.bus.Lane;
import dev.berth.config.Settings;
import dev.berth.core.commands.Command;
import dev.berth.core.commands.Outcome;
import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.kube.client.ApiPaths;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.KubeApi;
import dev.berth.kube.client.Reply;
import dev.berth.kube.client.Transport;
import dev.berth.kube.client.Unis;
import dev.berth.kube.scaling.NodeMarks;
import io.smallrye.mutiny.Uni;
import io.vertx.core.Future;
import io.vertx.core.VerticleBase;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Writes placeholders and the marks on nodes. The writes to one object go in order. */
public final class AutoscalingVerticle extends VerticleBase {
  private static final Logger LOG = LoggerFactory.getLogger(AutoscalingVerticle.class);
  private static final int BACKGROUND_CALLS = 8;

  private final Bus bus;
  private final Transport transport;
  private final Settings settings;
  private final Map<String, Lane> lanes = new HashMap<>();
  private long opened;
  private String lastFailure = "";

  public AutoscalingVerticle(Bus bus, Transport transport, Settings settings) {
    this.bus = bus;
    this.transport = transport;
    this.settings = settings;
  }

  @Override
  public Future<?> start() {
    KubeApi background = KubeApi.background(transport, context, BACKGROUND_CALLS);
    KubeApi urgent = KubeApi.urgent(transport, context, settings.api().maxInFlight());
    bus.answer(
        Addresses.AUTOSCALING,
        commands -> {
          List<Future<?>> awaited = new ArrayList<>();
          for (Command.ForAutoscaling command : commands) {
            Future<?> done = queue(command, command.precedesRelease() ? urgent : background);
            if (command.precedesRelease()) {
              awaited.add(done);
            }
          }
          return Future.join(awaited).map(true);
        });
    return Future.succeededFuture();
  }

  private Future<?> queue(Command.ForAutoscaling command, KubeApi api) {
    return Unis.future(
            lanes.computeIfAbsent(command.name(), this::open).run(() -> write(command, api)))
        .onComplete(
            done ->
                report(command, done.failed() ? String.valueOf(done.cause().getMessage()) : null));
  }

  private Uni<Void> write(Command.ForAutoscaling command, KubeApi api) {
    if (command instanceof Command.MarkNode mark) {
      return mark(mark, api);
    }
    PlaceholderWriter writer = new PlaceholderWriter(api, settings.reservation());
    return command instanceof Command.PutPlaceholder put
        ? writer.put(put.placeholder())
        : writer.delete(command.name());
  }

  /**
   * The node is read live, since an annotation that somebody else has just set must stay theirs.
   */
  private static Uni<Void> mark(Command.MarkNode mark, KubeApi api) {
    String path = ApiPaths.of(ObjectKind.NODE, new Key("", mark.name()));
    return api.persist(Call.get(path))
        .chain(
            live ->
                Optional.of(live)
                    .filter(Reply::ok)
                    .flatMap(node -> NodeMarks.patch(node.json(), mark.keptFrom(), mark.closed()))
                    .map(patch -> api.persist(Call.mergePatch(path, patch).briefly()))
                    .orElse(Uni.createFrom().item(live)))
        .invoke(
            reply -> {
              if (!reply.notFound()) {
                reply.orFail("mark node " + mark.name() + " for the autoscaler");
              }
            })
        .replaceWithVoid();
  }

  private void report(Command.ForAutoscaling command, @Nullable String failure) {
    if (failure != null && !failure.equals(lastFailure)) {
      lastFailure = failure;
      LOG.warn("{} will be written again: {}", command.name(), failure);
    }
    bus.send(Addresses.OUTCOMES, new Outcome.AutoscalingWritten(command, failure));
  }

  private Lane open(String name) {
    return new Lane(
        bus, "autoscaling.steps." + opened++, () -> requireNonNull(lanes.remove(name)).close());
  }
}
