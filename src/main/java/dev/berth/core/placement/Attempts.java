package dev.berth.core.placement;

import static java.util.Objects.requireNonNull;

import dev.berth.core.facts.Reason;
import dev.berth.core.facts.Resources;
import dev.berth.core.facts.WaitingCondition;
import dev.berth.core.ledger.DeviceUse;
import dev.berth.core.ledger.Ledger;
import dev.berth.core.ledger.SharedGpu;
import dev.berth.core.ledger.Usage;
import dev.berth.core.placement.PodState.Stage;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;

/** Sees each decision through: prepare, release, and roll back if either fails. */
final class Attempts {
  /** A reservation that takes longer than this is a wait, and the pod is told. */
  private static final Duration SLOW = Duration.ofSeconds(2);

  /** How long a release is taken to be queued behind others of its namespace, if those go on. */
  private static final Duration QUEUED = Duration.ofSeconds(30);

  /** Group ids come from labels too, so they are kept apart from uids. */
  private static final String GROUP_HOLDER = "group/";

  private final Parts parts;
  private final ReleaseMarks marks;
  private final Consumer<PodState> changed;
  private final Map<Long, PodState> inFlight = new HashMap<>();

  /** The namespaces in which a release has lately been written. */
  private final Set<String> moving = new HashSet<>();

  /** Starts with none. {@code changed} is told of each pod whose holding may have changed. */
  Attempts(Parts parts, ReleaseMarks marks, Consumer<PodState> changed) {
    this.parts = parts;
    this.marks = marks;
    this.changed = changed;
  }

  int size() {
    return inFlight.size();
  }

  void begin(PodState pod, Placement placed) {
    Attempt attempt = new Attempt(start(pod), pod.fact, pod.version, placed);
    pod.attempt = attempt;
    if (placed.groups().isEmpty()) {
      release(pod, attempt, Map.of());
    } else {
      pod.stage = Stage.PREPARING;
      String node = requireNonNull(placed.node());
      placed.groups().stream()
          .filter(id -> parts.cluster().ledger().group(node, id) == null)
          .forEach(id -> keepOpen(node, id));
      pod.timer = parts.timers().after(SLOW, () -> tellSlow(attempt));
      parts.out().accept(new Command.Prepare(attempt, parts.gpuOperator().injection()));
    }
    changed.accept(pod);
  }

  /** Undoes what an earlier process left on a pod that it did not release. */
  void cleanUp(PodState pod) {
    start(pod);
    // The rest gives the watch time to show that the labels are gone.
    pod.failed = true;
    rollBack(pod);
  }

  /** Takes in a pod's new state. */
  void observe(PodState pod) {
    Attempt attempt = pod.attempt;
    if (pod.resting) {
      stopTimer(pod);
    } else if (attempt != null
        && !pod.fact.scheduling().gated()
        && pod.fact.scheduling().release() != null) {
      // Marks that differ are an altered release or another's, and only the write's outcome says
      // which.
      if (pod.stage != Stage.RELEASING
          || ReleaseMarks.decided(pod.fact, attempt).equals(pod.fact)) {
        end(pod);
      }
    } else if (attempt != null
        && pod.stage == Stage.PREPARING
        && !pod.fact.stillAsksAs(attempt.pod())) {
      stopTimer(pod);
      pod.stage = Stage.CANCELLED;
    } else if (pod.stage == Stage.RELEASED && !pod.fact.scheduling().gated()) {
      end(pod);
    }
  }

  void end(PodState pod) {
    if (pod.fact.scheduling().release() != null) {
      noteProgress(pod.fact.ref().namespace());
    }
    inFlight.remove(pod.work);
    stopTimer(pod);
    pod.work = 0;
    pod.attempt = null;
  }

  /** Frees the GPU of a group that Berth opened. */
  void retired(String group) {
    parts.cluster().ledger().hold(GROUP_HOLDER + group, null);
  }

  void apply(Outcome.OfAttempt outcome) {
    PodState pod = inFlight.get(outcome.attempt());
    if (pod == null) {
      return;
    }
    stopTimer(pod);
    Attempt attempt = pod.attempt;
    if (pod.stage == Stage.ROLLING_BACK || attempt == null) {
      blame(pod, outcome);
      finish(pod);
    } else if (pod.stage == Stage.CANCELLED) {
      undo(pod, attempt);
    } else if (outcome instanceof Outcome.Prepared prepared) {
      prepared(pod, attempt, prepared.annotations());
    } else if (outcome instanceof Outcome.Released) {
      pod.stage = Stage.RELEASED;
      pod.writeFailure = null;

      pod.fact = marks.correct(pod, pod.fact);
      observe(pod);
    } else if (outcome instanceof Outcome.NotReserved failure) {
      notReserved(requireNonNull(attempt.placement().node()), failure.group(), failure.cause());
      undo(pod, attempt);
    } else {
      blame(pod, outcome);
      undo(pod, attempt);
    }
    changed.accept(pod);
  }

  /**
   * A new group holds its GPU in its own right. Its sharers may all give up after its reservation
   * pod was made and before the watch shows that pod.
   */
  void keepOpen(String node, String group) {
    parts
        .cluster()
        .ledger()
        .hold(
            GROUP_HOLDER + group,
            new Usage(
                node,
                Resources.NONE,
                List.of(),
                new DeviceUse.Opens(List.of(group)),
                "",
                List.of()));
  }

  /** Whether a group that something is counted in will take no sharer. */
  boolean closed(String node, String id) {
    SharedGpu group = parts.cluster().ledger().group(node, id);
    return group == null || group.closed() || parts.rosters().closed(id);
  }

  private void prepared(PodState pod, Attempt attempt, Map<String, String> annotations) {
    String node = requireNonNull(attempt.placement().node());
    for (String id : attempt.placement().groups()) {
      if (closed(node, id)) {
        notReserved(node, id, "the reservation pod ended");
        undo(pod, attempt);
        return;
      }
    }
    if (parts.podPlanner().stillStands(attempt.pod(), node)) {
      parts.backoffTimers().reservationWorked(node);
      release(pod, attempt, annotations);
    } else {
      undo(pod, attempt);
    }
  }

  private void release(PodState pod, Attempt attempt, Map<String, String> annotations) {
    pod.stage = Stage.RELEASING;
    explainIfSlow(pod, parts.timers().now());
    parts.out().accept(new Command.Release(attempt.at(pod.version), annotations, pod.since));
  }

  void notReserved(String node, String id, String cause) {
    Ledger ledger = parts.cluster().ledger();
    SharedGpu group = ledger.group(node, id);
    ledger.close(node, id);
    // A group that worked and was then lost says nothing about the node's next reservation.
    if ((group == null || !group.established()) && ledger.node(node) != null) {
      parts.backoffTimers().reservationFailed(node, cause);
    }
  }

  private void blame(PodState pod, Outcome outcome) {
    if (outcome instanceof Outcome.Failed failure) {
      pod.failed = true;
      WaitingCondition condition = Reason.writeFailed(failure.cause());
      pod.writeFailed(condition, parts.timers().now());
      parts.conditions().show(pod.fact.ref(), condition);
    } else if (outcome instanceof Outcome.Outdated) {
      // The live pod is ahead of the watch. The rest ends when the watch catches up.
      pod.failed |= pod.attempt != null && pod.fact.stillAsksAs(pod.attempt.pod());
    }
  }

  private void undo(PodState pod, Attempt attempt) {
    if (attempt.placement().groups().isEmpty()) {
      finish(pod);
    } else {
      rollBack(pod);
    }
  }

  private void rollBack(PodState pod) {
    pod.stage = Stage.ROLLING_BACK;
    parts
        .out()
        .accept(new Command.RollBack(pod.work, pod.attempt == null ? pod.fact : pod.attempt.pod()));
  }

  private void finish(PodState pod) {
    end(pod);
    if (pod.failed) {
      pod.failed = false;
      pod.resting = true;

      pod.timer =
          parts
              .timers()
              .after(
                  Timers.rest(++pod.failures),
                  () -> {
                    pod.resting = false;
                    changed.accept(pod);
                  });
    }
  }

  private long start(PodState pod) {
    pod.work = parts.rosters().newAttemptId();
    inFlight.put(pod.work, pod);
    return pod.work;
  }

  private void stopTimer(PodState pod) {
    parts.timers().cancel(pod.timer);
    pod.timer = null;
    pod.resting = false;
  }

  private void noteProgress(String namespace) {
    moving.add(namespace);
    parts
        .timers()
        .at(
            "progress/" + namespace,
            Optional.of(parts.timers().now().plus(SLOW)),
            () -> moving.remove(namespace));
  }

  /** Explaining each pod of a large gang would slow its release. An earlier failure says more. */
  private void explainIfSlow(PodState pod, Instant began) {
    pod.timer =
        parts
            .timers()
            .after(
                SLOW,
                () -> {
                  if (moving.contains(pod.fact.ref().namespace())
                      && parts.timers().now().isBefore(began.plus(QUEUED))) {
                    explainIfSlow(pod, began);
                  } else if (pod.writeFailure == null && pod.fact.awaitsRelease()) {
                    parts
                        .conditions()
                        .show(
                            pod.fact.ref(),
                            Reason.RELEASING.because(
                                "it has its GPUs, and the API server has yet to take the write that releases it; look for an admission webhook that is slow for this namespace"));
                  }
                });
  }

  private void tellSlow(Attempt attempt) {
    int count = attempt.placement().groups().size();
    parts
        .conditions()
        .show(
            attempt.pod().ref(),
            Reason.RESERVING.because(
                "waiting for %s on node %s to be reserved"
                    .formatted(
                        count == 1 ? "1 GPU" : count + " GPUs", attempt.placement().node())));
  }
}
