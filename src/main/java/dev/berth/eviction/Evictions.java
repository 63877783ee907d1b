package dev.berth.eviction;

import dev.berth.bus.Addresses;
import dev.berth.bus.Bus;
import dev.berth.core.commands.Command;
import dev.berth.core.commands.EvictionCause;
import dev.berth.core.commands.Replacement;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Ref;
import dev.berth.core.model.claim.VmFact;
import dev.berth.core.model.claim.VmiFact;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.pod.PodFact;
import dev.berth.kube.calls.Controllers;
import dev.berth.kube.calls.LiveReads;
import dev.berth.kube.client.ApiPaths;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.KubeApi;
import dev.berth.kube.convert.KubeVirtFacts;
import dev.berth.kube.convert.PodFacts;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import io.smallrye.mutiny.Uni;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Deletes one object of a user's, if it and the grounds, read live, still call for that. */
final class Evictions {
  private static final Logger LOG = LoggerFactory.getLogger(Evictions.class);

  /** A Job shows a failure within seconds, so only the latest few need remembering. */
  private static final int JOBS_REMEMBERED = 1000;

  private static final class ChangedException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    ChangedException() {
      super("it keeps changing", null, false, false);
    }
  }

  private final Bus bus;
  private final KubeApi api;
  private final LiveReads live;
  private final Map<String, Integer> failuresCaused = new LinkedHashMap<>();

  Evictions(Bus bus, KubeApi api) {
    this.bus = bus;
    this.api = api;
    this.live = new LiveReads(api);
  }

  /** A change between the read and the delete, such as Berth's own condition, starts it over. */
  Uni<Void> evict(Command.Evict evict) {
    return when(
            causeHolds(evict.cause()),
            () -> evict.subject().kind() == ObjectKind.POD ? evictPod(evict) : evictOther(evict))
        .onFailure(ChangedException.class)
        .retry()
        .atMost(KubeApi.TRIES);
  }

  private Uni<Boolean> causeHolds(EvictionCause cause) {
    if (cause instanceof EvictionCause.OwnerEnded ended) {
      return live.isLive(ended.vmi()).map(isLive -> !isLive);
    }
    if (cause instanceof EvictionCause.GangRefused gang) {
      return api.livePod(gang.member())
          .map(member -> member.filter(pod -> PodFacts.of(pod).awaitsRelease()).isPresent());
    }
    if (cause instanceof EvictionCause.ClaimReplaced replaced) {
      return live.resourceClaim(replaced.claim())
          .map(claim -> claim.filter(found -> found.uid().equals(replaced.uid())).isPresent());
    }
    if (cause instanceof EvictionCause.HostFailed host) {
      return live.node(host.name()).map(Optional.ofNullable(host.node())::equals);
    }
    if (cause instanceof EvictionCause.NodeUnusable state) {
      ClassSpec gpuClass = state.gpuClass();
      Uni<Boolean> sameClass =
          gpuClass == null
              ? Uni.createFrom().item(true)
              : live.gpuClass(gpuClass.name())
                  .map(
                      found ->
                          found
                              .map(spec -> spec.under(gpuClass.resource()))
                              .equals(Optional.of(gpuClass)));
      return live.node(state.name())
          .chain(
              node ->
                  node.equals(Optional.ofNullable(state.node()))
                      ? sameClass
                      : Uni.createFrom().item(false));
    }
    // A refusal is read off the pod itself.
    return Uni.createFrom().item(true);
  }

  private Uni<Void> evictPod(Command.Evict evict) {
    if (evict.cause() instanceof EvictionCause.ClaimReplaced) {
      // With no grace period, which the tenant chooses, and in which it would keep the devices.
      return api.persist(Call.deleteNow(ApiPaths.of(evict.subject()), evict.subject().uid()))
          .invoke(
              reply -> {
                if (!reply.gone()) {
                  throw reply.failure("delete it");
                }
                announce(evict);
              })
          .replaceWithVoid();
    }
    return api.livePod(evict.subject())
        .chain(
            found ->
                found
                    .filter(pod -> isStuck(PodFacts.of(pod), evict.cause()))
                    .map(
                        pod ->
                            Controllers.replacementOf(pod, api)
                                .chain(replacement -> deleteIfReplaced(evict, pod, replacement)))
                    .orElse(Uni.createFrom().voidItem()));
  }

  private static boolean isStuck(PodFact pod, EvictionCause cause) {
    return cause instanceof EvictionCause.Refused
        ? pod.refusal() != null
        : (cause instanceof EvictionCause.GangRefused || pod.scheduling().node() == null)
            && !pod.terminating()
            && !pod.finished();
  }

  private Uni<Void> deleteIfReplaced(Command.Evict evict, Pod pod, Replacement replacement) {
    if (!(replacement instanceof Replacement.AtAFailure job)) {
      return replacement instanceof Replacement.Certain
          ? delete(evict, pod.getMetadata(), () -> {})
          : Uni.createFrom().voidItem();
    }
    OptionalInt failures = job.afterOneMore(failuresCaused.getOrDefault(job.counter(), 0));
    return failures.isEmpty() || !survivesAll(evict.cause(), job)
        ? Uni.createFrom().voidItem()
        : delete(evict, pod.getMetadata(), () -> remember(job.counter(), failures.getAsInt()));
  }

  /**
   * Deleting part of a gang would use up its Job's retries for nothing. The first pod decides for
   * all.
   */
  private boolean survivesAll(EvictionCause cause, Replacement.AtAFailure job) {
    if (!(cause instanceof EvictionCause.GangRefused gang)) {
      return true;
    }
    String key = job.counter() + "/" + gang.member().uid();
    remember(key, failuresCaused.getOrDefault(key, job.failures() + gang.released()));
    return failuresCaused.getOrDefault(key, 0) <= job.limit();
  }

  private Uni<Void> evictOther(Command.Evict evict) {
    return live.object(evict.subject())
        .chain(
            found ->
                found
                    .filter(object -> object.getMetadata().getDeletionTimestamp() == null)
                    .map(
                        object ->
                            when(
                                mayGo(evict.cause(), object),
                                () -> delete(evict, object.getMetadata(), () -> {})))
                    .orElse(Uni.createFrom().voidItem()));
  }

  private Uni<Boolean> mayGo(EvictionCause cause, GenericKubernetesResource object) {
    if (!(cause instanceof EvictionCause.NodeUnusable state)) {
      return Uni.createFrom().item(true);
    }
    VmiFact vmi = KubeVirtFacts.vmi(object);
    return vmi.unscheduled() && state.onlyIfRestarted()
        ? live.vmOf(vmi).map(vm -> vm.filter(VmFact::replacesDeletedVmi).isPresent())
        : Uni.createFrom().item(vmi.unscheduled());
  }

  /** {@code perhapsDeleted} runs unless the delete is known not to have happened. */
  private Uni<Void> delete(Command.Evict evict, ObjectMeta read, Runnable perhapsDeleted) {
    Ref subject = evict.subject();
    return api.persist(
            Call.deleteUnchanged(ApiPaths.of(subject), subject.uid(), read.getResourceVersion()))
        .invoke(
            reply -> {
              if (reply.ok() || reply.notFound() || reply.retriable()) {
                perhapsDeleted.run();
              }
              if (reply.conflict()) {
                throw new ChangedException();
              } else if (!reply.gone()) {
                throw reply.failure("delete it");
              }
              announce(evict);
            })
        .replaceWithVoid();
  }

  private void announce(Command.Evict evict) {
    EvictionCause cause = evict.cause();
    String reason =
        cause instanceof EvictionCause.Refused
            ? "RefusedPodDeleted"
            : cause instanceof EvictionCause.NodeUnusable
                ? "ClaimMoving"
                : cause instanceof EvictionCause.HostFailed
                    ? "StrandedPodDeleted"
                    : cause instanceof EvictionCause.GangRefused
                        ? "GangTakenBack"
                        : cause instanceof EvictionCause.ClaimReplaced
                            ? "DeviceClaimReplaced"
                            : "TemplateClaimDeleted";
    LOG.info("Deleted {} {}: {}", evict.subject().kind().noun(), evict.subject(), evict.why());
    bus.send(
        Addresses.STATUS,
        List.of(new Command.Announce(evict.subject(), reason, "Deleted, because " + evict.why())));
  }

  private void remember(String job, int failures) {
    failuresCaused.put(job, failures);
    if (failuresCaused.size() > JOBS_REMEMBERED) {
      failuresCaused.remove(failuresCaused.keySet().iterator().next());
    }
  }

  private static Uni<Void> when(Uni<Boolean> condition, Supplier<Uni<Void>> action) {
    return condition.chain(holds -> holds ? action.get() : Uni.createFrom().voidItem());
  }
}
