package dev.berth.reservation;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.bus.Bus;
import dev.berth.bus.Lane;
import dev.berth.config.Durations;
import dev.berth.core.commands.Command;
import dev.berth.core.model.Key;
import dev.berth.core.model.Ref;
import dev.berth.core.sharing.Reserved;
import dev.berth.core.sharing.Roster;
import dev.berth.kube.client.ApiException;
import dev.berth.kube.client.KubeApi;
import io.micrometer.core.instrument.Counter;
import io.smallrye.mutiny.Uni;
import io.smallrye.mutiny.subscription.UniEmitter;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * All work on one GPU group. Its steps take turns at the group's address. The roster is replaced at
 * once, outside the lane, so each step acts on the latest and a wait can be ended by it.
 */
final class GroupLane {
  private static final Logger LOG = LoggerFactory.getLogger(GroupLane.class);

  /** What all lanes work with. */
  record Tools(
      Vertx vertx,
      Bus bus,
      KubeApi api,
      ReservationPods pods,
      StrandedSharers stranded,
      Duration timeout,
      Counter timeouts) {}

  private final String group;
  private final Tools tools;
  private final Lane lane;
  private final Runnable onRetired;
  private Roster roster;

  /** A reservation pod that this lane made and the watch has yet to show. */
  private @Nullable Key unseen;

  /** Pods that this lane deleted and the watch may still show. */
  private final Set<String> deleted = new HashSet<>();

  /**
   * Why a reserve failed. Those queued behind it then fail too, and the pod is never made again.
   */
  private @Nullable String failure;

  /** When the reservation pod must have reported, by {@link System#nanoTime}. */
  private OptionalLong deadline = OptionalLong.empty();

  private @Nullable Runnable onRosterChange;

  /** Reservation pods whose GPU this lane has recorded. */
  private final Set<String> recorded = new HashSet<>();

  private int failedRecords;
  private boolean recordDue;
  private boolean syncDue;
  private int failedSyncs;

  /** Whether a reservation pod that nobody uses may be another binder's, ahead of its sharer. */
  private boolean mayBeForeign;

  /** The timer that gives such a sharer time to come. */
  private OptionalLong grace = OptionalLong.empty();

  GroupLane(String group, Tools tools, boolean atStartUp, Runnable onRetired) {
    this.group = group;
    this.tools = tools;
    this.onRetired = onRetired;
    roster = Roster.empty(group);
    mayBeForeign = !atStartUp;
    lane = new Lane(tools.bus(), "reservation.group." + group, this::retireIfDone);
  }

  void update(Roster latest) {
    roster = latest;
    mayBeForeign &= !latest.inUse();
    if (!mayBeForeign && grace.isPresent()) {
      tools.vertx().cancelTimer(grace.getAsLong());
      grace = OptionalLong.empty();
      syncDue = false;
    }
    if (!latest.reservations().isEmpty()) {
      unseen = null;
    }
    if (onRosterChange != null) {
      onRosterChange.run();
    }
    recordIfNeeded();
    syncIfNeeded();
    retireIfDone();
  }

  /** The id of the group's GPU, once it is reserved. */
  Uni<String> reserve(Command.Reserve reserve) {
    return lane.run(
        () ->
            createIfAbsent(reserve)
                .chain(() -> awaitGpu(reserve))
                .call(this::recordGpu)
                .onFailure()
                .transform(cause -> failed(reserve, cause)));
  }

  private Uni<Void> createIfAbsent(Command.Reserve reserve) {
    String node = reserve.node();
    if (!wanted(reserve) || unseen != null || !(state(reserve) instanceof Reserved.Absent)) {
      return Uni.createFrom().voidItem();
    }
    if (!reserve.mayOpen()) {
      throw new NotReservedException(group, "no GPU is reserved while the cluster scales up");
    }
    unseen = tools.pods().key(node, group);
    return tools.pods().create(node, group, reserve.dra());
  }

  private Uni<String> awaitGpu(Command.Reserve reserve) {
    return Uni.createFrom()
        .emitter(
            wait -> {
              if (!settle(reserve, wait)) {
                long timer = tools.vertx().setTimer(millisLeft(), id -> timeOut(wait));
                onRosterChange =
                    () -> {
                      if (settle(reserve, wait)) {
                        tools.vertx().cancelTimer(timer);
                      }
                    };
              }
            });
  }

  /** Ends a wait if the roster allows. Returns whether it did. */
  private boolean settle(Command.Reserve reserve, UniEmitter<? super String> wait) {
    Reserved state =
        wanted(reserve) ? state(reserve) : new Reserved.Never("the attempt was cancelled");
    if (state instanceof Reserved.Yes yes) {
      onRosterChange = null;
      wait.complete(yes.gpuId());
    } else if (state instanceof Reserved.Never never) {
      onRosterChange = null;
      wait.fail(new NotReservedException(group, never.cause()));
    } else {
      return false;
    }
    return true;
  }

  private void timeOut(UniEmitter<? super String> wait) {
    onRosterChange = null;
    tools.timeouts().increment();
    String limit = Durations.format(tools.timeout());
    wait.fail(
        new NotReservedException(group, "the reservation pod reported no GPU within " + limit));
  }

  /** The time counts from the first wait, so sharers that come and go do not extend it. */
  private long millisLeft() {
    if (deadline.isEmpty()) {
      deadline = OptionalLong.of(System.nanoTime() + tools.timeout().toNanos());
    }
    return Math.max(1, Duration.ofNanos(deadline.getAsLong() - System.nanoTime()).toMillis());
  }

  private Optional<Roster.Reservation> unrecorded() {
    return roster.reservations().stream()
        .filter(
            pod ->
                roster.inUse()
                    && pod.live()
                    && pod.gpuId() != null
                    && !Reserved.NO_GPU.equals(pod.gpuId()))
        .filter(pod -> tools.pods().isUnrecorded(pod) && !recorded.contains(pod.pod().uid()))
        .findFirst();
  }

  private void recordIfNeeded() {
    if (!recordDue && unrecorded().isPresent()) {
      lane.run(this::recordGpu).subscribe().with(nothing -> {});
    }
  }

  /** Sharing works without this write, so a failure only means another try later. */
  private Uni<Void> recordGpu() {
    Roster.Reservation pod = unrecorded().orElse(null);
    if (pod == null) {
      return Uni.createFrom().voidItem();
    }
    return tools
        .pods()
        .record(pod, requireNonNull(pod.gpuId()))
        .invoke(() -> recorded.add(pod.pod().uid()))
        .onFailure()
        .invoke(this::recordLater)
        .onFailure()
        .recoverWithNull();
  }

  /** Waits outside the lane, so that no sharer waits too. */
  private void recordLater(Throwable cause) {
    LOG.warn("Group {}: {}", group, cause.getMessage());
    if (!recordDue) {
      recordDue = true;
      tools
          .api()
          .backOff(++failedRecords + KubeApi.TRIES, Duration.ZERO)
          .subscribe()
          .with(
              nothing -> {
                recordDue = false;
                recordIfNeeded();
              });
    }
  }

  private Reserved state(Command.Reserve reserve) {
    return failure != null ? new Reserved.Never(failure) : Reserved.of(roster, reserve.node());
  }

  private boolean wanted(Command.Reserve reserve) {
    return roster.attempts().contains(reserve.attempt());
  }

  /** Placement then takes the attempts off the roster, and the sync deletes the pod. */
  private NotReservedException failed(Command.Reserve reserve, Throwable cause) {
    String message = requireNonNullElse(cause.getMessage(), cause.toString());
    if (failure == null && (wanted(reserve) || cause instanceof ApiException)) {
      failure = message;
      LOG.warn("Group {} on node {}: {}", group, reserve.node(), message);
    }
    return new NotReservedException(group, message);
  }

  private void syncIfNeeded() {
    if (syncDue || !needsSync()) {
      return;
    }
    syncDue = true;
    if (mayBeForeign) {
      grace =
          OptionalLong.of(tools.vertx().setTimer(tools.timeout().toMillis(), id -> queueSync()));
    } else {
      queueSync();
    }
  }

  private boolean needsSync() {
    return (unseen != null && !roster.inUse())
        || !undeleted(roster.spareReservations()).isEmpty()
        || !undeleted(roster.strandedSharers()).isEmpty();
  }

  private void queueSync() {
    mayBeForeign = false;
    grace = OptionalLong.empty();
    lane.run(this::sync)
        .onFailure()
        .call(
            cause -> {
              LOG.warn("Group {} will be synced again: {}", group, cause.getMessage());
              return tools.api().backOff(++failedSyncs + KubeApi.TRIES, Duration.ZERO);
            })
        .invoke(() -> failedSyncs = 0)
        .subscribe()
        .with(nothing -> synced(), cause -> synced());
  }

  private void synced() {
    syncDue = false;
    syncIfNeeded();
    retireIfDone();
  }

  private Uni<Void> sync() {
    List<Uni<Void>> steps = new ArrayList<>(List.of(deleteStrandedSharers()));
    for (Ref spare : undeleted(roster.spareReservations())) {
      steps.add(
          tools.pods().delete(spare.key(), spare.uid()).invoke(() -> deleted.add(spare.uid())));
    }
    if (unseen != null && !roster.inUse()) {
      steps.add(tools.pods().delete(unseen, null).invoke(() -> unseen = null));
    }
    return all(steps);
  }

  private Uni<Void> deleteStrandedSharers() {
    List<Ref> stranded = undeleted(roster.strandedSharers());
    if (stranded.isEmpty()) {
      return Uni.createFrom().voidItem();
    }
    return tools
        .pods()
        .existsLive(group)
        .chain(
            reserved ->
                reserved
                    ? Uni.createFrom()
                        .failure(new ApiException("the watch has yet to show its reservation pod"))
                    : all(
                        stranded.stream()
                            .map(
                                pod ->
                                    tools
                                        .stranded()
                                        .delete(pod, group)
                                        .invoke(() -> deleted.add(pod.uid())))
                            .toList()));
  }

  private List<Ref> undeleted(List<Ref> pods) {
    return pods.stream().filter(pod -> !deleted.contains(pod.uid())).toList();
  }

  private void retireIfDone() {
    if (roster.isEmpty() && lane.idle() && !syncDue && !needsSync() && !lane.closed()) {
      lane.close();
      onRetired.run();
    }
  }

  private static Uni<Void> all(List<Uni<Void>> steps) {
    return Uni.join().all(steps).andCollectFailures().replaceWithVoid();
  }
}
