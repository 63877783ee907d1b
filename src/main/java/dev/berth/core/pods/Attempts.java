package dev.berth.core.pods;

import static java.util.Objects.requireNonNull;

import dev.berth.core.commands.Attempt;
import dev.berth.core.commands.Command;
import dev.berth.core.commands.Outbox;
import dev.berth.core.commands.Outcome;
import dev.berth.core.commands.Placement;
import dev.berth.core.filter.Cluster;
import dev.berth.core.filter.NodeFilter;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.model.Reason;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.pods.PodState.Stage;
import dev.berth.core.queue.Timers;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/** Sees each decision through: prepare, release, and roll back if either fails. */
public final class Attempts {
  /** A reservation that takes longer than this is a wait, and the pod is told. */
  private static final Duration SLOW = Duration.ofSeconds(2);

  /** How long a release is taken to be queued behind others of its namespace, if those go on. */
  private static final Duration QUEUED = Duration.ofSeconds(30);

  private final Cluster cluster;
  private final Reservations reservations;
  private final ReleaseMarks marks;
  private final ClaimCharges claims;
  private final Timers timers;
  private final Outbox outbox;
  private final Consumer<PodState> changed;
  private final Map<Long, PodState> inFlight = new HashMap<>();

  /** The namespaces in which a release has lately been written. */
  private final Set<String> moving = new HashSet<>();

  /** {@code changed} is told of each pod whose usage may have changed. */
  Attempts(
      Cluster cluster,
      Reservations reservations,
      ReleaseMarks marks,
      ClaimCharges claims,
      Timers timers,
      Outbox outbox,
      Consumer<PodState> changed) {
    this.cluster = cluster;
    this.reservations = reservations;
    this.marks = marks;
    this.claims = claims;
    this.timers = timers;
    this.outbox = outbox;
    this.changed = changed;
  }

  public int size() {
    return inFlight.size();
  }

  public void begin(PodState pod, Placement planned) {
    Placement placed = claims.complete(pod, planned);
    Attempt attempt =
        new Attempt(
            start(pod), pod.fact, pod.version, placed, timers.now().truncatedTo(ChronoUnit.MILLIS));
    pod.attempt = attempt;
    if (placed.groups().isEmpty()) {
      release(pod, attempt, Map.of());
    } else {
      pod.stage = Stage.PREPARING;
      String node = requireNonNull(placed.node());
      placed.groups().stream()
          .filter(id -> cluster.ledger().sharedGpu(node, id) == null)
          .forEach(id -> reservations.open(node, id));
      pod.timer = timers.after(SLOW, () -> tellSlow(attempt));
      outbox.send(new Command.Prepare(attempt, reservations.injection(), reservations.draOn(node)));
    }
    changed.accept(pod);
  }

  /** Undoes what an earlier process left on a pod that it did not release. */
  void cleanUp(PodState pod) {
    start(pod);
    // The back-off gives the watch time to show that the labels are gone.
    pod.failed = true;
    rollBack(pod);
  }

  /** Takes in a pod's new state. */
  void observe(PodState pod) {
    Attempt attempt = pod.attempt;
    if (pod.backingOff) {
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

  public void apply(Outcome.OfAttempt outcome) {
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
      reservations.failed(
          requireNonNull(attempt.placement().node()), failure.group(), failure.cause());
      undo(pod, attempt);
    } else {
      blame(pod, outcome);
      undo(pod, attempt);
    }
    changed.accept(pod);
  }

  private void prepared(PodState pod, Attempt attempt, Map<String, String> annotations) {
    String node = requireNonNull(attempt.placement().node());
    for (String id : attempt.placement().groups()) {
      if (reservations.closed(node, id)) {
        reservations.failed(node, id, "the reservation pod ended");
        undo(pod, attempt);
        return;
      }
    }
    if (stillSuits(attempt.pod(), node)) {
      reservations.backoff().reservationWorked(node);
      release(pod, attempt, annotations);
    } else {
      undo(pod, attempt);
    }
  }

  /** Whether the node is still right, after the time that the reservations took. */
  private boolean stillSuits(PodFact pod, String name) {
    NodeState node = cluster.node(name);
    return node != null && new NodeFilter(pod, cluster).stillSuits(node);
  }

  private void release(PodState pod, Attempt attempt, Map<String, String> annotations) {
    pod.stage = Stage.RELEASING;
    explainIfSlow(pod, timers.now());
    pod.attempt = attempt.sent(pod.version, timers.now());
    outbox.send(new Command.Release(pod.attempt, annotations, pod.since));
  }

  private void blame(PodState pod, Outcome outcome) {
    if (outcome instanceof Outcome.Failed failure) {
      pod.failed = true;
      WaitingCondition condition = Reason.writeFailed(failure.cause());
      pod.writeFailed(condition, timers.now());
      outbox.conditions().show(pod.fact.ref(), condition);
    } else if (outcome instanceof Outcome.Outdated) {
      // The live pod is ahead of the watch. The back-off ends when the watch catches up.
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
    outbox.send(new Command.RollBack(pod.work, pod.attempt == null ? pod.fact : pod.attempt.pod()));
  }

  private void finish(PodState pod) {
    end(pod);
    if (pod.failed) {
      pod.failed = false;
      pod.backingOff = true;

      pod.timer =
          timers.after(
              Timers.backoff(++pod.failures),
              () -> {
                pod.backingOff = false;
                changed.accept(pod);
              });
    }
  }

  private long start(PodState pod) {
    pod.work = reservations.rosters().newAttemptId();
    inFlight.put(pod.work, pod);
    return pod.work;
  }

  private void stopTimer(PodState pod) {
    timers.cancel(pod.timer);
    pod.timer = null;
    pod.backingOff = false;
  }

  private void noteProgress(String namespace) {
    moving.add(namespace);
    timers.at("progress/" + namespace, timers.now().plus(SLOW), () -> moving.remove(namespace));
  }

  /** Explaining each pod of a large gang would slow its release. An earlier failure says more. */
  private void explainIfSlow(PodState pod, Instant began) {
    pod.timer =
        timers.after(
            SLOW,
            () -> {
              if (moving.contains(pod.fact.ref().namespace())
                  && timers.now().isBefore(began.plus(QUEUED))) {
                explainIfSlow(pod, began);
              } else if (pod.writeFailure == null && pod.fact.awaitsRelease()) {
                outbox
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
    outbox
        .conditions()
        .show(
            attempt.pod().ref(),
            Reason.RESERVING.because(
                "waiting for %s on node %s to be reserved"
                    .formatted(
                        count == 1 ? "1 GPU" : count + " GPUs", attempt.placement().node())));
  }
}
