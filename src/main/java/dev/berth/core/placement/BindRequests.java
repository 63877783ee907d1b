package dev.berth.core.placement;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.core.claims.Index;
import dev.berth.core.facts.BindFact;
import dev.berth.core.facts.Change;
import dev.berth.core.facts.Fact;
import dev.berth.core.facts.Key;
import dev.berth.core.facts.LeaseFact;
import dev.berth.core.facts.PodFact;
import dev.berth.core.facts.VolumeClaimFact;
import dev.berth.core.facts.VolumeFact;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.Sums;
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
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the ledger and the rosters in step with each BindRequest, and says when one is to be tried.
 */
final class BindRequests {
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

  private final Parts parts;
  private final Attempts attempts;
  private final Function<BindFact, @Nullable PodState> pods;
  private final Consumer<PodState> podChanged;
  private final Map<String, Entry> entries = new HashMap<>();
  private final Index<Key, Entry> byPod = new Index<>();
  private final Set<Entry> changed = new LinkedHashSet<>();

  /** The holders of KAI's Lease, by its uid: there may be one in each namespace. */
  private final Map<String, String> rivals = new TreeMap<>();

  private int inFlight;

  BindRequests(
      Parts parts,
      Attempts attempts,
      Function<BindFact, @Nullable PodState> pods,
      Consumer<PodState> podChanged) {
    this.parts = parts;
    this.attempts = attempts;
    this.pods = pods;
    this.podChanged = podChanged;
  }

  int size() {
    return inFlight;
  }

  /** How many have yet to succeed or to fail for good. */
  int open() {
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

  void apply(Change change, BindFact fact) {
    Entry entry =
        entries.computeIfAbsent(fact.uid(), uid -> new Entry(fact, parts.rosters().newAttemptId()));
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
      parts.out().accept(new Command.CancelBind(entry.attempt));
    }
    touch(entry);
  }

  /** Another binder is at work for as long as it renews KAI's Lease. */
  void apply(Change change, LeaseFact lease) {
    Instant now = parts.timers().now();
    Instant renewed = Collections.min(List.of(now, lease.renewed().plus(SKEW)));
    Optional<Instant> end =
        Optional.of(renewed.plus(lease.duration()))
            .filter(time -> !change.gone() && !lease.holder().isEmpty() && time.isAfter(now));
    parts.timers().at("lease/" + lease.uid(), end, () -> setRival(lease.uid(), null));
    setRival(lease.uid(), end.isPresent() ? lease.holder() : null);
  }

  void apply(Outcome.BindEnded outcome) {
    Entry entry = requireNonNull(entries.get(outcome.request()));
    entry.inFlight = false;
    inFlight--;
    entry.progress = outcome.progress();
    entry.boundUnseen = outcome.progress().succeeded();
    if (!entry.boundUnseen) {
      // A reserve that is still queued under the old id is thereby cancelled.
      entry.attempt = parts.rosters().newAttemptId();
    }
    touch(entry);
  }

  /** Wakes the binds that wait for storage. */
  void storageChanged(Fact fact) {
    if (inFlight > 0 && fact instanceof VolumeClaimFact claim) {
      parts.out().accept(new Command.StorageChanged(claim.key()));
    } else if (inFlight > 0 && fact instanceof VolumeFact volume) {
      parts.out().accept(new Command.StorageChanged(new Key("", volume.name())));
    }
  }

  /** Starts what is due, once a whole batch has been taken in. */
  void catchUp(boolean deciding) {
    for (Entry entry : Sums.take(changed)) {
      PodState pod = pods.apply(entry.fact);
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
        parts.rosters().remove(entry.fact.uid());
      }
    }
  }

  private boolean isDue(Entry entry) {
    BindFact fact = entry.fact;
    boolean open =
        !entry.inFlight && !entry.gone && !fact.terminating() && !fact.isSettled(entry.progress);
    if (!open || parts.rules().role() == SchedulerConfig.Role.NO_BINDING || !rivals.isEmpty()) {
      return false;
    }
    if (!entry.progress.failed()) {
      return true;
    }
    Instant now = parts.timers().now();
    int doublings = Math.max(0, Math.min(entry.progress.failures() - 1, MAX_DOUBLINGS));
    entry.retryAt = requireNonNullElse(entry.retryAt, now.plusSeconds(1L << doublings));
    parts
        .timers()
        .at(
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
    groups(fact).forEach(group -> attempts.keepOpen(fact.node(), group));
    NodeState node = parts.cluster().ledger().node(fact.node());
    parts
        .out()
        .accept(
            new Command.Bind(
                entry.attempt,
                fact,
                entry.progress,
                pod == null ? null : pod.fact,
                node == null ? null : node.node(),
                parts.cluster().backoff().scalingUp(),
                parts.gpuOperator().injection()));
    if (pod != null) {
      podChanged.accept(pod);
    }
  }

  /** A request that has succeeded keeps its groups while its pod lives, labelled or not. */
  private void enrol(Entry entry, @Nullable PodState pod) {
    boolean podEnded = pod == null ? !entry.boundUnseen : pod.fact.finished();
    boolean keeps = entry.underWay() && !(entry.progress.succeeded() && podEnded);
    parts.rosters().enrol(entry.fact.uid(), keeps ? groups(entry.fact) : List.of(), entry.attempt);
  }

  private static List<String> groups(BindFact fact) {
    return fact.shared() ? fact.groups() : List.of();
  }

  private void touch(Entry entry) {
    changed.add(entry);
    PodState pod = pods.apply(entry.fact);
    if (pod != null) {
      podChanged.accept(pod);
    }
  }

  private void setRival(String lease, @Nullable String holder) {
    if (!Objects.equals(
        holder, holder == null ? rivals.remove(lease) : rivals.put(lease, holder))) {
      changed.addAll(entries.values());
      parts.out().accept(new Command.StandBack(List.copyOf(rivals.values())));
    }
  }
}
