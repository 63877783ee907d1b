package dev.berth.core.preemption;

import dev.berth.core.gangs.Gang;
import dev.berth.core.gangs.GangUnits;
import dev.berth.core.ledger.Changes;
import dev.berth.core.model.Owner;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.pods.PodOwner;
import dev.berth.core.pods.PodState;
import dev.berth.core.pods.Pods;
import dev.berth.core.queue.Timers;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/**
 * Who evicts nothing for a while, and which pods are left alone, because a preemption has gone
 * wrong.
 */
final class Backoffs implements PodOwner {

  private final Duration avoidFor;
  private final Pods pods;
  private final Changes changes;
  private final Timers timers;

  /** The uids of waiters, and of their controllers. */
  private final Set<String> waiters = new HashSet<>();

  private final Set<String> victims = new HashSet<>();

  /** The pods and gangs for which others were evicted, and which have yet to be bound. */
  private final Set<String> released = new HashSet<>();

  private final GangUnits gangs;

  /** By waiter, how often it has lately been paused. */
  private final Map<String, Integer> pauses = new HashMap<>();

  Backoffs(Duration avoidFor, Pods pods, GangUnits gangs, Changes changes, Timers timers) {
    this.avoidFor = avoidFor;
    this.pods = pods;
    this.gangs = gangs;
    this.changes = changes;
    this.timers = timers;
    pods.addOwner(this);
  }

  boolean evictsNothing(String waiter) {
    return !waiters.isEmpty() && (waiters.contains(waiter) || waiters.contains(ownerOf(waiter)));
  }

  boolean isLeftAlone(String unit) {
    return victims.contains(unit);
  }

  /**
   * Gives the watches time to show what a live read has found. It is longer each time, since
   * planning again could come to the same end.
   */
  void pause(String waiter) {
    Duration pause = Timers.backoff(1 + pauses.merge(waiter, 1, Integer::sum));
    add(waiters, "waiter/", waiter, pause);
    timers.at(
        "pauses/" + waiter, timers.now().plus(pause.multipliedBy(2)), () -> pauses.remove(waiter));
  }

  void stopOwner(String waiter) {
    add(waiters, "waiter/", ownerOf(waiter), avoidFor);
  }

  void leaveAlone(String pod) {
    add(victims, "victim/", pod, avoidFor);
  }

  /** Watches for the scheduler's refusal of a waiter for which pods were evicted. */
  void released(String waiter) {
    released.add(waiter);
    timers.at("released/" + waiter, timers.now().plus(avoidFor), () -> released.remove(waiter));
  }

  /** Its successor would evict others for the same end. */
  @Override
  public boolean handlesRefusal(PodFact pod) {
    PodState state = pods.get(pod.uid());
    Gang gang = state == null ? null : gangs.gangs().of(state);
    String waiter = gang == null ? pod.uid() : gang.id();
    if (released.remove(waiter)) {
      stopOwner(waiter);
    }
    return false;
  }

  private String ownerOf(String waiter) {
    PodState pod = pods.get(waiter);
    Owner controller = pod == null ? null : pod.fact().controller();
    // An owner reference is the pod's own word, and may name another tenant's object.
    return pod == null || controller == null
        ? waiter
        : pod.ref().namespace() + "/" + controller.uid();
  }

  private void add(Set<String> ids, String timer, String id, Duration time) {
    ids.add(id);
    timers.at(
        "backoff/" + timer + id,
        timers.now().plus(time),
        () -> {
          ids.remove(id);
          changes.changed(Changes.Topic.FAIRNESS);
        });
  }
}
