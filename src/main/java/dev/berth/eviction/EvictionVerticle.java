package dev.berth.eviction;

import dev.berth.bus.Addresses;
import dev.berth.bus.Bus;
import dev.berth.bus.Lane;
import dev.berth.core.facts.Ref;
import dev.berth.core.placement.Command;
import dev.berth.core.placement.Replacement;
import dev.berth.kube.ApiPaths;
import dev.berth.kube.Call;
import dev.berth.kube.Controllers;
import dev.berth.kube.KubeApi;
import dev.berth.kube.PodFacts;
import dev.berth.kube.Reply;
import dev.berth.kube.Transport;
import io.fabric8.kubernetes.api.model.Pod;
import io.smallrye.mutiny.Uni;
import io.vertx.core.Future;
import io.vertx.core.VerticleBase;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Deletes a refused pod so that its controller makes a new one. It reads the pod and the controller
 * live first. Pods go one at a time, since two of one Job could together exceed its limit.
 */
public final class EvictionVerticle extends VerticleBase {
  private static final Logger LOG = LoggerFactory.getLogger(EvictionVerticle.class);

  /** A Job shows a failure within seconds, so only the latest few need remembering. */
  private static final int JOBS_REMEMBERED = 1000;

  private final Bus bus;
  private final Transport transport;
  private final Set<String> queued = new HashSet<>();
  private final Map<String, Integer> failuresCaused = new LinkedHashMap<>();

  public EvictionVerticle(Bus bus, Transport transport) {
    this.bus = bus;
    this.transport = transport;
  }

  @Override
  public Future<?> start() {
    KubeApi api = KubeApi.background(transport, context, 1);
    Lane lane = new Lane(bus, "eviction.steps", () -> {});
    bus.listen(Addresses.EVICTION, batch -> batch.forEach(evict -> queue(lane, api, evict)));
    return Future.succeededFuture();
  }

  /** Placement asks again while the pod is refused, so a failure needs no retry here. */
  private void queue(Lane lane, KubeApi api, Command.Evict evict) {
    if (queued.add(evict.pod().uid())) {
      lane.run(() -> evict(api, evict))
          .eventually(() -> queued.remove(evict.pod().uid()))
          .subscribe()
          .with(
              nothing -> {},
              failure -> LOG.warn("Refused pod {}: {}", evict.pod(), failure.getMessage()));
    }
  }

  private Uni<Void> evict(KubeApi api, Command.Evict evict) {
    return api.livePod(evict.pod())
        .chain(
            live ->
                live.filter(pod -> PodFacts.of(pod).refusal() != null)
                    .map(
                        pod ->
                            Controllers.replacementOf(pod, api)
                                .chain(
                                    replacement -> deleteIfReplaced(api, evict, pod, replacement)))
                    .orElse(Uni.createFrom().voidItem()));
  }

  private Uni<Void> deleteIfReplaced(
      KubeApi api, Command.Evict evict, Pod live, Replacement replacement) {
    if (!affords(replacement)) {
      return Uni.createFrom().voidItem();
    }
    Ref pod = evict.pod();
    return api.persist(
            Call.deleteUnchanged(
                ApiPaths.pod(pod.key()), pod.uid(), live.getMetadata().getResourceVersion()))
        .invoke(
            reply -> {
              // A conflict means that the pod changed, and may have been bound after all.
              if (!reply.conflict()) {
                deleted(evict, replacement, reply);
              }
            })
        .replaceWithVoid();
  }

  private boolean affords(Replacement replacement) {
    return replacement instanceof Replacement.AtAFailure job
        ? failuresAfter(job).isPresent()
        : replacement instanceof Replacement.Certain;
  }

  private void deleted(Command.Evict evict, Replacement replacement, Reply reply) {
    if (!reply.gone() && !reply.retriable()) {
      throw reply.failure("delete it");
    }
    if (replacement instanceof Replacement.AtAFailure job) {
      failuresAfter(job).ifPresent(count -> failuresCaused.put(job.counter(), count));
      if (failuresCaused.size() > JOBS_REMEMBERED) {
        failuresCaused.remove(failuresCaused.keySet().iterator().next());
      }
    }
    if (reply.retriable()) {
      throw reply.failure("delete it");
    }
    String why = "Deleted, so that its controller makes a new one: " + evict.why();
    LOG.warn("Pod {}: {}", evict.pod(), why);
    bus.send(
        Addresses.STATUS, List.of(new Command.Announce(evict.pod(), "RefusedPodDeleted", why)));
  }

  private OptionalInt failuresAfter(Replacement.AtAFailure job) {
    return job.afterOneMore(failuresCaused.getOrDefault(job.counter(), 0));
  }
}
