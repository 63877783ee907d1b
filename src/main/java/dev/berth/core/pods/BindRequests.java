package dev.berth.core.pods;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.core.commands.Command;
import dev.berth.core.commands.Outbox;
import dev.berth.core.commands.Outcome;
import dev.berth.core.filter.Cluster;
import dev.berth.core.model.Change;
import dev.berth.core.model.Fact;
import dev.berth.core.model.Index;
import dev.berth.core.model.Key;
import dev.berth.core.model.Sums;
import dev.berth.core.model.cluster.LeaseFact;
import dev.berth.core.model.pod.BindFact;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.storage.VolumeClaimFact;
import dev.berth.core.model.storage.VolumeFact;
import dev.berth.core.queue.Timers;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the ledger and the rosters in step with each BindRequest, and says when one is to be tried.
 */
public final class BindRequests {
  /** How far another machine's clock may be behind, when a Lease's own time is judged. */
  private static final Duration SKEW = Duration.ofMinutes(1);

  private static final int MAX_DOUBLINGS = 16;

  private static final class Entry {
    BindFact fact;

    /** Ahead of the fact from the end of a try until the watch shows it. */
    BindFact.Progress progress;

    long attempt;
    boolean inFlight;
    boolean gone;

    /** Whether its pod has been bound, and the watch has yet to show that. */
    boolean boundUnseen;

    @Nullable Instant retryAt;

    Entry(BindFact fact, long attempt) {
      this.fact = fact;
      this.progress = fact.progress();
      this.attempt = attempt;
    }

    /** Whether its pod is on its way to its node. */
    boolean underWay() {
      return inFlight || boundUnseen || (!gone && !progress.failed());
    }
  }

  private final boolean binds;
  private final Cluster cluster;
  private final Reservations reservations;
  private final Timers timers;
  private final Outbox outbox;
  private final Pods pods;
  private final Map<String, Entry> entries = new HashMap<>();
  private final Index<Key, Entry> byPod = new Index<>();
  private final Set<Entry> changed = new LinkedHashSet<>();

  /** The holders of KAI's Lease, by its uid: there may be one in each namespace. */
  private final Map<String, String> rivals = new TreeMap<>();

  private int inFlight;

  BindRequests(
      boolean binds,
      Cluster cluster,
      Reservations reservations,
      Timers timers,
      Outbox outbox,
      Pods pods) {
    this.binds = binds;
    this.cluster = cluster;
    this.reservations = reservations;
    this.timers = timers;
    this.outbox = outbox;
    this.pods = pods;
  }

  public int size() {
    return inFlight;
  }

  /** How many have yet to succeed or to fail for good. */
  public int open() {
    return (int)
        entries.values().stream()
            .filter(entry -> !entry.gone && !entry.fact.isSettled(entry.progress))
            .count();
  }

  /** The request that is taking a pod to a node, if the pod has none yet. */
  @Nullable BindFact underWay(PodFact pod) {
    if (entries.isEmpty()) {
      return null;
    }
    BindFact found = null;
    for (Entry entry : byPod.get(pod.ref().key())) {
      changed.add(entry);
      found = entry.underWay() && entry.fact.isFor(pod) ? entry.fact : found;
    }
    return pod.scheduling().node() == null && !pod.finished() && !pod.scheduling().gated()
        ? found
        : null;
  }

  void podGone(PodFact pod) {
    for (Entry entry : byPod.get(pod.ref().key())) {
      entry.boundUnseen &= !entry.fact.isFor(pod);
      changed.add(entry);
    }
  }

  public void apply(Change change, BindFact fact) {
    Entry entry =
        entries.computeIfAbsent(
            fact.uid(), uid -> new Entry(fact, reservations.rosters().newAttemptId()));
    byPod.set(entry.fact.pod(), entry, false);
    byPod.set(fact.pod(), entry, true);
    BindFact.Progress shown = fact.progress();
    if (!shown.equals(entry.fact.progress())
        && !entry.progress.succeeded()
        && (shown.succeeded() || shown.failures() >= entry.progress.failures())) {
      entry.progress = shown;
    }
    entry.fact = fact;
    entry.gone = change.gone();
    if (entry.inFlight && (entry.gone || fact.terminating())) {
      outbox.send(new Command.CancelBind(entry.attempt));
    }
    touch(entry);
  }

  /** Another binder is at work for as long as it renews KAI's Lease. */
  public void apply(Change change, LeaseFact lease) {
    Instant now = timers.now();
    Instant renewed = Collections.min(List.of(now, lease.renewed().plus(SKEW)));
    Optional<Instant> end =
        Optional.of(renewed.plus(lease.duration()))
            .filter(time -> !change.gone() && !lease.holder().isEmpty() && time.isAfter(now));
    timers.at("lease/" + lease.uid(), end, () -> setRival(lease.uid(), null));
    setRival(lease.uid(), end.isPresent() ? lease.holder() : null);
  }

  public void apply(Outcome.BindEnded outcome) {
    Entry entry = requireNonNull(entries.get(outcome.request()));
    entry.inFlight = false;
    inFlight--;
    entry.progress = outcome.progress();
    entry.boundUnseen = outcome.progress().succeeded();
    if (!entry.boundUnseen) {
      // A reserve that is still queued under the old id is thereby cancelled.
      entry.attempt = reservations.rosters().newAttemptId();
    }
    touch(entry);
  }

  /** Wakes the binds that wait for storage. */
  public void storageChanged(Fact fact) {
    if (inFlight > 0 && fact instanceof VolumeClaimFact claim) {
      outbox.send(new Command.StorageChanged(claim.key()));
    } else if (inFlight > 0 && fact instanceof VolumeFact volume) {
      outbox.send(new Command.StorageChanged(new Key("", volume.name())));
    }
  }

  /** Starts what is due, once a whole batch has been taken in. */
  public void catchUp(boolean deciding) {
    for (Entry entry : Sums.take(changed)) {
      PodState pod = pods.of(entry.fact);
      if (pod != null && pod.fact.scheduling().node() != null) {
        entry.boundUnseen = false;
      }
      if (deciding && isDue(entry)) {
        begin(entry, pod);
      }
      enrol(entry, pod);
      if (entry.gone && !entry.inFlight && !(entry.boundUnseen && pod != null)) {
        entries.remove(entry.fact.uid());
        byPod.set(entry.fact.pod(), entry, false);
        reservations.rosters().remove(entry.fact.uid());
      }
    }
  }

  private boolean isDue(Entry entry) {
    BindFact fact = entry.fact;
    boolean open =
        !entry.inFlight && !entry.gone && !fact.terminating() && !fact.isSettled(entry.progress);
    if (!open || !binds || !rivals.isEmpty()) {
      return false;
    }
    if (!entry.progress.failed()) {
      return true;
    }
    Instant now = timers.now();
    int doublings = Math.max(0, Math.min(entry.progress.failures() - 1, MAX_DOUBLINGS));
    entry.retryAt = requireNonNullElse(entry.retryAt, now.plusSeconds(1L << doublings));
    timers.at(
        "bind/" + fact.uid(),
        Optional.of(entry.retryAt).filter(now::isBefore),
        () -> changed.add(entry));
    return !now.isBefore(entry.retryAt);
  }

  private void begin(Entry entry, @Nullable PodState pod) {
    BindFact fact = entry.fact;
    entry.inFlight = true;
    entry.retryAt = null;
    inFlight++;
    groups(fact).forEach(group -> reservations.open(fact.node(), group));

    outbox.send(
        new Command.Bind(
            entry.attempt,
            fact,
            entry.progress,
            pod == null ? null : pod.fact,
            cluster.nodeFact(fact.node()),
            cluster.backoff().scalingUp(),
            reservations.injection()));
    if (pod != null) {
      pods.account(pod);
    }
  }

  /** A request that has succeeded keeps its shared GPUs while its pod lives, labelled or not. */
  private void enrol(Entry entry, @Nullable PodState pod) {
    boolean podEnded = pod == null ? !entry.boundUnseen : pod.fact.finished();
    boolean keeps = entry.underWay() && !(entry.progress.succeeded() && podEnded);
    reservations
        .rosters()
        .enrol(entry.fact.uid(), keeps ? groups(entry.fact) : List.of(), entry.attempt);
  }

  private static List<String> groups(BindFact fact) {
    return fact.shared() ? fact.groups() : List.of();
  }

  private void touch(Entry entry) {
    changed.add(entry);
    PodState pod = pods.of(entry.fact);
    if (pod != null) {
      pods.account(pod);
    }
  }

  private void setRival(String lease, @Nullable String holder) {
    if (!Objects.equals(
        holder, holder == null ? rivals.remove(lease) : rivals.put(lease, holder))) {
      changed.addAll(entries.values());
      outbox.send(new Command.StandBack(List.copyOf(rivals.values())));
    }
  }
}
