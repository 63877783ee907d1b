package dev.berth.eviction;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.core.commands.Command;
import dev.berth.core.commands.Outcome;
import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Ref;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.preemption.PreemptionFact;
import dev.berth.core.model.preemption.PreemptionRecord;
import dev.berth.kube.calls.LiveReads;
import dev.berth.kube.client.ApiException;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.KubeApi;
import dev.berth.kube.client.Reply;
import dev.berth.kube.client.Terms;
import dev.berth.kube.convert.BerthFacts;
import dev.berth.kube.convert.PodFacts;
import dev.berth.kube.kinds.PreemptionJson;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.smallrye.mutiny.Uni;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Makes, replaces and deletes GPUPreemptions. The write that lets evictions begin is made only if
 * its grounds, read live, still hold.
 */
final class PreemptionWriter {
  private static final Logger LOG = LoggerFactory.getLogger(PreemptionWriter.class);
  private static final ApiType TYPE = ApiType.of(ObjectKind.PREEMPTION);

  private final KubeApi api;
  private final LiveReads live;
  private final Victims victims;

  PreemptionWriter(KubeApi api, Victims victims) {
    this.api = api;
    this.victims = victims;
    live = new LiveReads(api);
  }

  Uni<Outcome> write(Command.WritePreemption command) {
    Command.Grounds grounds = command.grounds();
    return Uni.createFrom()
        .<Outcome>deferred(
            () -> grounds == null ? write(command, command.base(), 1) : begin(command, grounds))
        .onFailure()
        .recoverWithItem(
            failure -> {
              String cause = requireNonNullElse(failure.getMessage(), failure.toString());
              LOG.warn("GPUPreemption {}: {}", command.name(), cause);
              return new Outcome.PreemptionWritten(command.name(), null, cause, false, Map.of());
            });
  }

  private Uni<Outcome> begin(Command.WritePreemption command, Command.Grounds grounds) {
    PreemptionRecord record = requireNonNull(command.record());
    Outcome outdated = new Outcome.PreemptionWritten(command.name(), null, null, true, Map.of());
    return hold(grounds, record)
        .chain(
            hold ->
                !hold
                    ? Uni.createFrom().item(outdated)
                    : victims
                        .refusedMoves(record)
                        .chain(
                            refused -> {
                              if (!refused.isEmpty()) {
                                return Uni.createFrom()
                                    .item(
                                        new Outcome.PreemptionWritten(
                                            command.name(), null, null, false, refused));
                              }
                              // It is sent once. After a reply that is lost, the grounds are read
                              // again.
                              return api.send(call(record, command.base()))
                                  .map(
                                      reply ->
                                          reply.conflict() || reply.notFound()
                                              ? outdated
                                              : written(reply, record));
                            }));
  }

  private Uni<Boolean> hold(Command.Grounds grounds, PreemptionRecord record) {
    Ref waiter = grounds.waiter();
    List<Uni<Boolean>> checks = new ArrayList<>();
    checks.add(
        waiter.kind() == ObjectKind.POD
            ? pod(waiter, PodFact::awaitsRelease)
            : live.object(waiter)
                .map(
                    found ->
                        found
                            .map(BerthFacts::claim)
                            .filter(
                                claim -> !claim.terminating() && !claim.status().phase().charged())
                            .isPresent()));
    grounds
        .budgets()
        .forEach(budget -> checks.add(live.budget(budget.name()).map(Optional.of(budget)::equals)));
    record.victims().stream()
        .filter(victim -> !victim.isGang())
        .forEach(
            victim ->
                checks.add(
                    pod(
                        victim.unit(),
                        pod -> !pod.finished() && pod.holder().policy().preemptible())));
    // A gang keeps its slots while its pods come and go.
    record.victims().stream()
        .filter(PreemptionRecord.Victim::isGang)
        .forEach(
            victim ->
                checks.add(
                    live.gang(victim.unit().key())
                        .map(
                            found ->
                                found
                                    .map(gang -> gang.record().start())
                                    .filter(
                                        start ->
                                            start.preemptible()
                                                && start.at().equals(victim.releasedAt()))
                                    .isPresent())));
    return Uni.join().all(checks).andFailFast().map(results -> !results.contains(false));
  }

  private Uni<Boolean> pod(Ref pod, Predicate<PodFact> test) {
    return api.livePod(pod).map(found -> found.map(PodFacts::of).filter(test).isPresent());
  }

  /**
   * Each write names the version that it replaces, so one that arrives late cannot undo the next.
   */
  private Uni<Outcome> write(
      Command.WritePreemption command, @Nullable PreemptionFact base, int tried) {
    PreemptionRecord record = command.record();
    String path = TYPE.path(new Key("", command.name()));
    if (record == null && base == null && tried > 1) {
      return Uni.createFrom().item(Outcome.PreemptionWritten.as(command.name(), null));
    }
    Supplier<Uni<Outcome>> afresh =
        () ->
            live.preemption(command.name())
                .chain(now -> write(command, now.orElse(null), tried + 1));
    if (record == null && base == null) {
      return afresh.get();
    }
    return api.persist(
            record == null
                ? Call.deleteUnchanged(path, requireNonNull(base).uid(), base.stored().version())
                : call(record, base))
        .chain(
            reply -> {
              if (!reply.ok() && reply.gone() && tried < KubeApi.TRIES) {
                return afresh.get();
              }
              if (record == null) {
                reply.orFail("delete its GPUPreemption");
              }
              return Uni.createFrom()
                  .item(
                      record == null
                          ? Outcome.PreemptionWritten.as(command.name(), null)
                          : written(reply, record));
            });
  }

  private Call call(PreemptionRecord record, @Nullable PreemptionFact base) {
    JsonObject object =
        Terms.mark(
            PreemptionJson.write(record, base == null ? null : base.stored().version()),
            api.term());
    return base == null
        ? Call.create(TYPE.collection(""), object)
        : Call.replace(TYPE.path(new Key("", record.name())), object);
  }

  /** Placement would otherwise write it again at once, for ever. */
  private static Outcome written(Reply reply, PreemptionRecord record) {
    if (reply.notFound()) {
      throw new ApiException(
          "could not write its GPUPreemption; is the CRD " + TYPE.crdName() + " installed?");
    }
    PreemptionFact stored =
        PreemptionJson.read(
            reply.orFail("write its GPUPreemption").as(GenericKubernetesResource.class));
    if (!stored.record().equals(record)) {
      throw new ApiException("another admission webhook has altered its GPUPreemption");
    }
    return Outcome.PreemptionWritten.as(record.name(), stored);
  }
}
