package dev.berth.status;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.commands.Command;
import dev.berth.core.commands.Outcome;
import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.gang.GangFact;
import dev.berth.core.model.gang.GangRecord;
import dev.berth.kube.calls.LiveReads;
import dev.berth.kube.client.ApiException;
import dev.berth.kube.client.ApiPaths;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.KubeApi;
import dev.berth.kube.client.Reply;
import dev.berth.kube.client.Terms;
import dev.berth.kube.convert.GangJson;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.smallrye.mutiny.Uni;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Makes, replaces and deletes GPUGangs. Each write names the version that it replaces, so one that
 * arrives late cannot undo the next.
 */
final class GangWriter {
  private static final Logger LOG = LoggerFactory.getLogger(GangWriter.class);

  private final KubeApi api;
  private final LiveReads live;

  GangWriter(KubeApi api) {
    this.api = api;
    live = new LiveReads(api);
  }

  Uni<Outcome> write(Command.WriteGang command) {
    return Uni.createFrom()
        .deferred(() -> write(command, command.base(), 1))
        .<Outcome>map(stored -> new Outcome.GangWritten(command.gang(), stored.orElse(null), null))
        .onFailure()
        .recoverWithItem(
            failure -> {
              String cause = requireNonNullElse(failure.getMessage(), failure.toString());
              LOG.warn("Gang {}: {}", command.gang(), cause);
              return new Outcome.GangWritten(command.gang(), null, cause);
            });
  }

  private Uni<Optional<GangFact>> write(
      Command.WriteGang command, @Nullable GangFact base, int tried) {
    Key key = command.gang();
    GangRecord record = command.record();
    String path = ApiPaths.of(ObjectKind.GANG, key);
    if (record == null) {
      return api.persist(Call.deleteNow(path, null))
          .map(
              reply -> {
                if (!reply.gone()) {
                  throw reply.failure("delete GPUGang " + key.name());
                }
                return Optional.empty();
              });
    }
    Call call =
        base == null
            ? Call.create(
                ApiType.of(ObjectKind.GANG).collection(key.namespace()),
                Terms.mark(GangJson.write(key, record, null), api.term()))
            : Call.replace(
                path, Terms.mark(GangJson.write(key, record, base.stored().version()), api.term()));
    return api.persist(call)
        .chain(
            reply ->
                !reply.ok() && reply.gone() && tried < KubeApi.TRIES
                    ? live.gang(key).chain(now -> write(command, now.orElse(null), tried + 1))
                    : Uni.createFrom()
                        .item(
                            Optional.of(
                                asWritten(reply.orFail("write GPUGang " + key.name()), record))));
  }

  /** Placement would otherwise write it again at once, for ever. */
  private static GangFact asWritten(Reply reply, GangRecord record) {
    GangFact stored = GangJson.read(reply.as(GenericKubernetesResource.class));
    if (!stored.record().sets().equals(record.sets())) {
      throw new ApiException(
          "another admission webhook has altered the slots of GPUGang " + stored.ref().name());
    }
    return stored;
  }
}
