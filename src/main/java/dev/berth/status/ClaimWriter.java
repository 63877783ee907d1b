package dev.berth.status;

import static java.util.Objects.requireNonNullElse;

import dev.berth.api.Names;
import dev.berth.core.commands.Command;
import dev.berth.core.commands.Outcome;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.claim.ClaimFact;
import dev.berth.kube.calls.LiveReads;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.KubeApi;
import dev.berth.kube.client.Reply;
import dev.berth.kube.convert.BerthFacts;
import dev.berth.kube.convert.BerthJson;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.smallrye.mutiny.Uni;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.time.Instant;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Writes decisions to claims. It reports only what it knows, since releases rest on that. */
final class ClaimWriter {
  private static final Logger LOG = LoggerFactory.getLogger(ClaimWriter.class);

  /** A conflict costs nothing but a read, and other writers settle down. */
  private static final int CONFLICT_TRIES = 10;

  /** Where one command has got to. */
  private static final class Progress {
    final Map<String, ClaimFact> latest = new LinkedHashMap<>();
    final Set<String> gone = new HashSet<>();
    @Nullable String failure;
  }

  private final KubeApi api;
  private final LiveReads live;

  ClaimWriter(KubeApi api) {
    this.api = api;
    this.live = new LiveReads(api);
  }

  Uni<Outcome> write(Command.WriteClaims command) {
    Progress progress = new Progress();
    return from(command.writes(), progress)
        .onFailure()
        .recoverWithUni(
            bug -> {
              progress.failure =
                  "could not write the claim: "
                      + requireNonNullElse(bug.getMessage(), bug.toString());
              return Uni.createFrom().voidItem();
            })
        .map(
            nothing ->
                new Outcome.ClaimsWritten(
                    command.id(),
                    List.copyOf(progress.latest.values()),
                    progress.gone,
                    progress.failure));
  }

  /** Makes a template's claim. Its name is fixed, so a second try makes no second claim. */
  Uni<Reply> create(Command.CreateClaim command) {
    ApiType type = ApiType.of(ObjectKind.CLAIM);
    JsonObject metadata =
        JsonObject.of(
            "name", command.claim().name(),
            "labels", JsonObject.of(Names.TEMPLATE_CLAIM, "true"),
            "finalizers", JsonArray.of(ClaimFact.FINALIZER),
            "ownerReferences", JsonArray.of(ApiType.of(ObjectKind.VMI).reference(command.vmi())));
    JsonObject spec =
        JsonObject.of(
            "className", command.template().className(), "count", command.template().count());
    return api.persist(
        Call.create(
            type.collection(command.claim().namespace()),
            JsonObject.of(
                "apiVersion",
                type.apiVersion(),
                "kind",
                type.kind(),
                "metadata",
                metadata,
                "spec",
                spec)));
  }

  private Uni<Void> from(List<Command.ClaimWrite> writes, Progress progress) {
    if (writes.isEmpty()) {
      return Uni.createFrom().voidItem();
    }
    Command.ClaimWrite write = writes.get(0);
    return step(write, write.base(), 1, progress)
        .chain(
            done ->
                done
                    ? from(writes.subList(1, writes.size()), progress)
                    : Uni.createFrom().voidItem());
  }

  /** Takes a claim one write nearer to the decision. Yields whether it got all the way. */
  private Uni<Boolean> step(Command.ClaimWrite write, ClaimFact now, int tried, Progress progress) {
    Call call = nextCall(write, now);
    if (call == null) {
      return Uni.createFrom().item(true);
    }
    return api.send(call)
        .chain(
            reply -> {
              if (reply.ok()) {
                ClaimFact written = BerthFacts.claim(reply.as(GenericKubernetesResource.class));
                progress.latest.put(written.uid(), written);
                // Something else in the cluster may undo each write, so successes are counted too.
                return tried < CONFLICT_TRIES
                    ? step(write, written, tried + 1, progress)
                    : fail(write, "it does not stay as written", progress);
              }
              return api.readAfter(reply, tried, () -> live.object(now.ref()))
                  .chain(
                      found -> settle(write, reply, found.map(BerthFacts::claim), tried, progress));
            });
  }

  private Uni<Boolean> settle(
      Command.ClaimWrite write,
      Reply reply,
      Optional<ClaimFact> found,
      int tried,
      Progress progress) {
    ClaimFact base = write.base();
    if (found.isEmpty()) {
      progress.gone.add(base.uid());
      return Uni.createFrom().item(false);
    }
    ClaimFact now = found.get();
    progress.latest.put(now.uid(), now);
    boolean ours = now.status().equals(base.status()) || now.status().equals(write.status());
    if (!ours || now.terminating() != base.terminating()) {
      return Uni.createFrom().item(false);
    }
    boolean again =
        reply.conflict() ? tried < CONFLICT_TRIES : reply.retriable() && tried <= KubeApi.TRIES;
    return again || nextCall(write, now) == null
        ? step(write, now, tried + 1, progress)
        : fail(write, reply.message(), progress);
  }

  private static Uni<Boolean> fail(Command.ClaimWrite write, String cause, Progress progress) {
    progress.failure = "could not write claim " + write.base().ref().name() + ": " + cause;
    LOG.warn("Claim {}: {}", write.base().ref(), progress.failure);
    return Uni.createFrom().item(false);
  }

  /** The finalizer comes before any status that holds GPUs, and goes after the last. */
  private @Nullable Call nextCall(Command.ClaimWrite write, ClaimFact now) {
    boolean statusDue = !now.status().equals(write.status());
    if (write.protect() != now.isProtected() && (write.protect() || !statusDue)) {
      return StatusCalls.finalizers(
          now.ref(),
          now.stored().version(),
          now.stored().finalizersWith(ClaimFact.FINALIZER, write.protect()));
    }
    if (!statusDue) {
      return null;
    }
    JsonObject status =
        BerthJson.claimStatus(
            write.status(),
            BerthJson.waiting(write.condition(), Instant.now(), now.stored().generation()));
    if (api.term() > 0) {
      status.put("term", api.term());
    }
    return StatusCalls.replaceStatus(
        now.ref(),
        JsonObject.of(
            "op", "replace", "path", "/metadata/resourceVersion", "value", now.stored().version()),
        status);
  }
}
