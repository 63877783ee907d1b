package dev.berth.eviction;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.api.Names;
import dev.berth.bus.Addresses;
import dev.berth.bus.Bus;
import dev.berth.core.commands.Command;
import dev.berth.core.commands.Outcome;
import dev.berth.core.commands.Replacement;
import dev.berth.core.model.Ref;
import dev.berth.core.model.cluster.Report;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.preemption.Cause;
import dev.berth.core.model.preemption.PreemptionRecord;
import dev.berth.core.pods.IgnoredRequests;
import dev.berth.kube.calls.Controllers;
import dev.berth.kube.client.ApiPaths;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.KubeApi;
import dev.berth.kube.client.Reply;
import dev.berth.kube.convert.BerthJson;
import dev.berth.kube.convert.PodFacts;
import io.fabric8.kubernetes.api.model.Pod;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.smallrye.mutiny.Uni;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.time.Duration;
import java.time.Instant;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Ends the victims of preemptions: a moved pod through the Eviction API, and any other as
 * kube-scheduler ends its own.
 */
final class Victims {
  private static final Logger LOG = LoggerFactory.getLogger(Victims.class);
  private static final String DISRUPTION = "DisruptionTarget";
  private static final long DEFAULT_GRACE_SECONDS = 30;

  private final Bus bus;
  private final KubeApi api;
  private final long maxGraceSeconds;
  private final Map<Cause, Counter> counters = new EnumMap<>(Cause.class);

  Victims(Bus bus, KubeApi api, Duration maxGrace, MeterRegistry meters) {
    this.bus = bus;
    this.api = api;
    // With no grace at all, a pod would be gone from the API while it still had its GPU.
    maxGraceSeconds = Math.max(1, maxGrace.toSeconds());
    for (Cause cause : Cause.values()) {
      counters.put(
          cause,
          Counter.builder("berth.victims")
              .description("Pods that were evicted for a waiter")
              .tag("cause", cause.label())
              .register(meters));
    }
  }

  /** By uid, why each pod that the record would move may not be moved. It evicts none. */
  Uni<Map<String, String>> refusedMoves(PreemptionRecord record) {
    Map<String, String> refused = new HashMap<>();
    return all(record.victims().stream()
            .filter(victim -> victim.cause() == Cause.MOVE)
            .map(PreemptionRecord.Victim::unit)
            .map(
                ref ->
                    api.livePod(ref)
                        .chain(
                            found ->
                                found
                                    .map(pod -> tryMove(ref, pod, refused))
                                    .orElse(Uni.createFrom().voidItem()))))
        .replaceWith(refused);
  }

  /** Never fails. A pod that is not reported is asked for again. */
  Uni<Outcome> end(Command.EndVictims command) {
    Set<String> ended = new HashSet<>();
    Map<String, String> refused = new HashMap<>();
    return all(command.pods().entrySet().stream()
            .map(
                victim -> {
                  Ref ref = victim.getKey();
                  return api.livePod(ref)
                      .chain(
                          found ->
                              found
                                  .filter(pod -> !isDue(pod))
                                  .map(
                                      pod ->
                                          victim.getValue() == Cause.MOVE
                                              ? move(ref, pod, refused)
                                              : delete(ref, pod, victim.getValue()))
                                  .orElse(Uni.createFrom().item(true)))
                      .invoke(
                          done -> {
                            if (done) {
                              ended.add(ref.uid());
                            }
                          })
                      .onFailure()
                      .invoke(
                          failure ->
                              LOG.warn("Not evicting pod {} yet: {}", ref, failure.getMessage()))
                      .onFailure()
                      .recoverWithNull()
                      .replaceWithVoid();
                }))
        .map(
            nothing ->
                new Outcome.VictimsEnded(
                    command.preemption(), Set.copyOf(ended), Map.copyOf(refused)));
  }

  private Uni<Void> tryMove(Ref ref, Pod pod, Map<String, String> refused) {
    return Controllers.replacementOf(Controllers.disrupted(pod), api)
        .chain(
            replacement -> {
              if (!(replacement instanceof Replacement.Certain)) {
                refused.put(
                    ref.uid(),
                    "its controller would not make it again, or would count that as a failure");
                bus.send(
                    Addresses.STATUS,
                    List.of(
                        new Command.Announce(
                            ref,
                            IgnoredRequests.REASON,
                            "the annotation "
                                + Names.MOVABLE
                                + " has no effect, since the pod's controller would not make it again, or would count that as a failure; give a Job a podFailurePolicy that ignores "
                                + DISRUPTION)));
                return Uni.createFrom().voidItem();
              }
              return api.send(Call.evict(ref, true))
                  .invoke(reply -> noteRefusal(ref, reply, refused))
                  .replaceWithVoid();
            });
  }

  /** An eviction leaves a pod its own grace, which a delete then shortens. */
  private Uni<Boolean> move(Ref ref, Pod pod, Map<String, String> refused) {
    return api.send(Call.evict(ref, false))
        .chain(
            reply -> {
              if (noteRefusal(ref, reply, refused)) {
                return Uni.createFrom().item(false);
              }
              count(ref, Cause.MOVE, reply);
              return grace(pod) == ownGrace(pod)
                  ? Uni.createFrom().item(true)
                  : api.persist(Call.delete(ApiPaths.of(ref), ref.uid(), grace(pod)))
                      .map(Reply::gone);
            });
  }

  /**
   * The words of the API server could name another tenant's objects, so they go to the log alone.
   */
  private static boolean noteRefusal(Ref ref, Reply reply, Map<String, String> refused) {
    if (reply.code() == 0) {
      throw reply.failure("evict it");
    }
    if (!reply.gone()) {
      LOG.info("Pod {} may not be moved: {}", ref, reply.message());
      refused.put(
          ref.uid(),
          reply.code() == 429
              ? "its PodDisruptionBudget allows no eviction"
              : "the API server refuses its eviction");
    }
    return !reply.gone();
  }

  /** Kubernetes resets the condition of a pod that stays, so it is set before each try. */
  private Uni<Boolean> delete(Ref ref, Pod pod, Cause cause) {
    JsonObject condition =
        BerthJson.condition(
            new Report.Condition(
                DISRUPTION,
                true,
                "PreemptionByScheduler",
                "berth: " + cause.message(),
                Instant.now()));
    return api.persist(
            Call.strategicPatch(
                    ApiPaths.of(ref) + "/status",
                    JsonObject.of(
                        "metadata",
                        JsonObject.of("uid", ref.uid()),
                        "status",
                        JsonObject.of("conditions", JsonArray.of(condition))))
                .briefly())
        .chain(
            marked -> {
              // The API server answers 422 where the name is now another pod's.
              if (marked.notFound() || marked.code() == 422) {
                return api.livePod(ref).map(Optional::isEmpty);
              }
              marked.orFail("mark it");
              return api.persist(Call.delete(ApiPaths.of(ref), ref.uid(), grace(pod)))
                  .map(
                      reply -> {
                        if (!reply.gone()) {
                          throw reply.failure("delete it");
                        }
                        count(ref, cause, reply);
                        return true;
                      });
            });
  }

  private void count(Ref ref, Cause cause, Reply reply) {
    if (reply.ok()) {
      requireNonNull(counters.get(cause)).increment();
      LOG.info("Evicted pod {}: {}", ref, cause.label());
      bus.send(Addresses.STATUS, List.of(new Command.Announce(ref, "Preempted", cause.message())));
    }
  }

  private boolean isDue(Pod pod) {
    PodFact fact = PodFacts.of(pod);
    return fact.finished()
        || (fact.terminating()
            && requireNonNullElse(pod.getMetadata().getDeletionGracePeriodSeconds(), 0L)
                <= maxGraceSeconds);
  }

  private long grace(Pod pod) {
    return Math.min(ownGrace(pod), maxGraceSeconds);
  }

  private static long ownGrace(Pod pod) {
    return requireNonNullElse(
        pod.getSpec().getTerminationGracePeriodSeconds(), DEFAULT_GRACE_SECONDS);
  }

  private static Uni<Void> all(Stream<Uni<Void>> steps) {
    List<Uni<Void>> list = steps.toList();
    return list.isEmpty()
        ? Uni.createFrom().voidItem()
        : Uni.join().all(list).andFailFast().replaceWithVoid();
  }
}
