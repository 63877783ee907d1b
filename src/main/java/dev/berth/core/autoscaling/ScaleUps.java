package dev.berth.core.autoscaling;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.commands.ScaleUpNote;
import dev.berth.core.model.Reason;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.pod.PlaceholderMarks;
import dev.berth.core.planning.AutoscalingConfig;
import dev.berth.core.planning.ScaleUpDemand;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Every waiter's {@link ScaleUp}, from one review to the next. */
final class ScaleUps {
  /** A node has come, and only then has it turned out that the waiter may not have it. */
  private static final List<Reason> TOO_DEAR =
      List.of(Reason.BUDGET, Reason.NOT_ENTITLED, Reason.SHARED_GPU_LIMIT, Reason.NO_GUARANTEE);

  private final AutoscalingConfig config;
  private final Waiters source;
  private final Map<String, ScaleUp> bySubject = new HashMap<>();

  ScaleUps(AutoscalingConfig config, Waiters source) {
    this.config = config;
    this.source = source;
  }

  /**
   * Returns those that wait for room now, in serving order. A new process goes on with the tries
   * that placeholders show, and the pauses that conditions do.
   */
  List<ScaleUp> update(Map<String, PlaceholderMarks> placeholders, Duration delay, Instant now) {
    Map<String, ScaleUp> absent = new HashMap<>(bySubject);
    List<ScaleUp> waiters = new ArrayList<>();
    for (ScaleUpDemand demand : source.inServingOrder()) {
      String uid = demand.subject().uid();
      ScaleUp waiter = absent.remove(uid);
      if (waiter == null || waiter.demand.progress().get() == ScaleUpDemand.Progress.DONE) {
        boolean wasPlacedInPart = waiter != null;
        waiter = adopt(demand, wasPlacedInPart ? null : placeholders.get(uid), now);
        waiter.due = wasPlacedInPart ? now : waiter.due;
        bySubject.put(uid, waiter);
      }
      waiter.demand = demand;
      waiter.due = requireNonNullElse(waiter.due, now.plus(delay));
      waiters.add(waiter);
    }
    absent.values().forEach(waiter -> waiter.due = null);
    bySubject
        .values()
        .removeIf(
            waiter ->
                waiter.due == null
                    && waiter.demand.progress().get() == ScaleUpDemand.Progress.DONE);
    return waiters;
  }

  /**
   * Ends the tries of those that do not ask now, once their time is up. Until then one that asks
   * again, as after a failed release, is in the same try.
   */
  void endIdleTries(Set<ScaleUp> asking, ClosedNodes closed, Instant now) {
    for (ScaleUp waiter : bySubject.values()) {
      if (waiter.start == null || asking.contains(waiter)) {
        continue;
      }
      WaitingCondition why = source.conditions().plain(waiter.demand.shownOn().get(0));
      if (TOO_DEAR.stream().anyMatch(reason -> reason.isOf(why))
          && !waiter.bundles.isEmpty()
          && closed.openWithRoom(waiter).stream()
              .anyMatch(
                  node ->
                      waiter.mayHaveBought(node.node())
                          && node.usages().stream().allMatch(usage -> usage.charges().isEmpty()))) {
        waiter.fail(now, List.of());
      } else if (waiter.isOverdue(now)) {
        waiter.start = null;
      }
    }
  }

  /** Ends the pause of a pod, a claim or a gang. */
  void retry(String uid) {
    bySubject.values().stream()
        .filter(waiter -> waiter.demand.shownOn().contains(uid))
        .forEach(waiter -> waiter.pausedUntil = Instant.MIN);
  }

  Stream<Instant> deadlines() {
    return bySubject.values().stream().flatMap(ScaleUp::deadlines);
  }

  private ScaleUp adopt(ScaleUpDemand demand, @Nullable PlaceholderMarks placeholder, Instant now) {
    ScaleUp waiter = new ScaleUp(config, demand);
    ScaleUpNote note = source.note(demand);
    waiter.due = note != null || placeholder != null ? now : null;
    Optional.ofNullable(note).flatMap(ScaleUpNote::pausedUntil).ifPresent(waiter::pauseUntil);
    if (placeholder != null && !now.isBefore(waiter.pausedUntil)) {
      waiter.start = placeholder.askedAt();
      waiter.domain = placeholder.domain();
    }
    return waiter;
  }
}
