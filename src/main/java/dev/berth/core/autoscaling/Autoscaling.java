package dev.berth.core.autoscaling;

import static java.util.Objects.requireNonNull;

import dev.berth.core.claims.ClaimLifecycle;
import dev.berth.core.commands.Command;
import dev.berth.core.commands.Outbox;
import dev.berth.core.commands.Outcome;
import dev.berth.core.commands.Placeholder;
import dev.berth.core.commands.ScaleUpNote;
import dev.berth.core.filter.Cluster;
import dev.berth.core.gangs.GangLifecycle;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.model.Change;
import dev.berth.core.model.Key;
import dev.berth.core.model.cluster.Autoscaler;
import dev.berth.core.model.pod.PodSeen;
import dev.berth.core.planning.AutoscalingConfig;
import dev.berth.core.planning.Planners;
import dev.berth.core.planning.SchedulerConfig;
import dev.berth.core.pods.Pods;
import dev.berth.core.queue.Timers;
import dev.berth.core.report.Summary;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Works out, at a pace, which placeholders and node marks there should be, and what each waiter
 * says about that.
 */
public final class Autoscaling {
  private static final Duration PACE = Duration.ofSeconds(1);
  private static final Duration PACE_PER_WAITER = Duration.ofMillis(1);

  /** A review waits this long at most for the queue to have tried every waiter. */
  private static final Duration BUSY_FOR = Duration.ofSeconds(5);

  private final AutoscalingConfig config;
  private final String namespace;
  private final Planners planners;
  private final Cluster cluster;
  private final Waiters waiters;
  private final Timers timers;
  private final ScaleUps scaleUps;
  private final Bundler bundler;
  private final Placeholders placeholders;
  private final PacedWrites marks;
  private final List<Command> commands = new ArrayList<>();
  private Duration delay;
  private long events;
  private long reviewed = -1;
  private long withdrawnAt;
  private Instant nextReview = Instant.MIN;
  private Instant deadline = Instant.MAX;
  private Instant timerAt = Instant.MAX;
  private Summary.Scaling summary = Summary.Scaling.NONE;

  public Autoscaling(
      SchedulerConfig config,
      Planners planners,
      Pods pods,
      ClaimLifecycle claims,
      GangLifecycle gangs,
      Timers timers,
      Outbox outbox) {
    this.config = config.autoscaling();
    this.planners = planners;
    this.timers = timers;
    namespace = config.reservationNamespace();
    delay = this.config.delay();
    cluster = planners.cluster();
    waiters = new Waiters(cluster, pods, claims, gangs, outbox.conditions());
    scaleUps = new ScaleUps(this.config, waiters);
    bundler = new Bundler(planners, this.config);
    placeholders = new Placeholders(new PacedWrites(timers, commands::add), outbox);
    marks = new PacedWrites(timers, commands::add);
  }

  public boolean enabled() {
    return config.provider() != null;
  }

  /** For a forecast, which shows what waiters will ask for. */
  public void skipDelay() {
    delay = Duration.ZERO;
  }

  /** Returns whether the pod is a placeholder. A tenant's pod with the same label is not. */
  public boolean apply(Change change, PodSeen pod) {
    boolean own = pod.placeholder() != null && pod.pod().ref().namespace().equals(namespace);
    if (own) {
      placeholders.apply(change, pod);
      events++;
    }
    return own;
  }

  public void apply(Outcome.AutoscalingWritten outcome) {
    (outcome.command() instanceof Command.MarkNode ? marks : placeholders.writes)
        .ended(outcome.command().name(), outcome.failure());
    events++;
  }

  /** Ends the pause of a pod, a claim or a gang. */
  public void retry(String uid) {
    scaleUps.retry(uid);
    events++;
  }

  public Summary.Scaling summary() {
    return summary;
  }

  /**
   * Reviews if that is due. A new process first has every waiter tried, or it would delete their
   * placeholders.
   */
  public void catchUp(boolean queueIsIdle) {
    Instant due = due();
    Instant now = timers.now();
    if (!now.isBefore(due)
        && (queueIsIdle || (reviewed >= 0 && now.isAfter(nextReview.plus(BUSY_FOR))))) {
      placeholders.withdrawPlaced();
      review(now);
      reviewed = revision();
    }
  }

  /** The commands since the last call. They go before all others. */
  public List<Command> drain() {
    if (withdrawnAt != cluster.ledger().revision()) {
      withdrawnAt = cluster.ledger().revision();
      placeholders.withdrawPlaced();
    }
    Instant due = reviewed < 0 ? Instant.MAX : due();
    if (!due.equals(timerAt)) {
      timerAt = due;
      timers.at(
          "autoscaling",
          Optional.of(due).filter(at -> !at.equals(Instant.MAX)),
          () -> timerAt = Instant.MAX);
    }
    List<Command> drained = List.copyOf(commands);
    commands.clear();
    return drained;
  }

  private Instant due() {
    return reviewed != revision() || deadline.isBefore(nextReview) ? nextReview : deadline;
  }

  /**
   * With no autoscaler there is nothing to follow, but the placeholders that an earlier setting has
   * left.
   */
  private long revision() {
    return events + (enabled() ? cluster.revision() + waiters.revision() : 0);
  }

  private void review(Instant now) {
    Autoscaler provider = config.provider();
    Map<String, ScaleUpNote> notes = new HashMap<>();
    int count = 0;
    if (provider == null) {
      placeholders.want(new LinkedHashMap<>());
    } else {
      List<ScaleUp> all = scaleUps.update(placeholders.byWaiter(), delay, now);
      count = all.size();
      ask(provider, all, now, notes);
    }
    waiters.conditions().setNotes(notes);
    waiters.gangs().scaleUps().setNotes(notes);
    nextReview = now.plus(Collections.max(List.of(PACE, PACE_PER_WAITER.multipliedBy(count))));
    deadline =
        Stream.of(scaleUps.deadlines(), placeholders.writes.deadlines(), marks.deadlines())
            .flatMap(times -> times)
            .filter(now::isBefore)
            .min(Comparator.naturalOrder())
            .orElse(Instant.MAX);
  }

  private void ask(
      Autoscaler provider, List<ScaleUp> all, Instant now, Map<String, ScaleUpNote> notes) {
    Set<String> kept = waiters.keptNodes();
    UnusedGpus unused = new UnusedGpus(planners, waiters.pods(), kept);
    Admitted admitted;
    ClosedNodes closed;
    // A try that ends leaves its part of the budgets to later waiters.
    do {
      List<ScaleUp> due =
          all.stream()
              .filter(
                  waiter ->
                      !now.isBefore(requireNonNull(waiter.due))
                          && !now.isBefore(waiter.pausedUntil))
              .toList();
      admitted = new Admitted(planners, bundler, unused, due, now);
      closed =
          new ClosedNodes(
              provider, unused, cluster.ledger().reservationCost(), admitted.asking, now);
    } while (endOverdueTries(admitted, closed, now));
    scaleUps.endIdleTries(Set.copyOf(admitted.asking), closed, now);

    Map<Placeholder, Bundle> wanted = new LinkedHashMap<>();
    for (ScaleUp waiter : admitted.asking) {
      wanted.putAll(closed.placeholders(waiter));
    }
    placeholders.want(wanted);
    mark(provider, kept, closed.labelled());

    Map<ScaleUp, ScaleUpNote> byWaiter = new HashMap<>(admitted.refused);
    byWaiter.putAll(describe(wanted, now));
    for (ScaleUp waiter : all) {
      ScaleUpNote note =
          now.isBefore(waiter.pausedUntil)
              ? ScaleUpNote.paused(waiter.pausedUntil)
              : byWaiter.get(waiter);
      if (note != null) {
        // A pod that asks for a new slot by itself has the last word on its own condition.
        waiter
            .demand
            .shownOn()
            .forEach(
                uid ->
                    notes.merge(
                        uid,
                        note,
                        (first, own) -> uid.equals(waiter.demand.subject().uid()) ? own : first));
      }
    }
    summary =
        new Summary.Scaling(
            placeholders.size(),
            wanted.values().stream().mapToLong(bundle -> gpus(bundle, now)).sum(),
            kept.stream().filter(node -> cluster.node(node) != null).count(),
            placeholders.writes.failing() + marks.failing());
  }

  /**
   * A try goes on while nothing comes, unless others could use its part of the budgets. Returns
   * whether any ended.
   */
  private boolean endOverdueTries(Admitted admitted, ClosedNodes closed, Instant now) {
    Map<ScaleUp, List<NodeState>> failed = new LinkedHashMap<>();
    boolean any = false;
    for (ScaleUp waiter : admitted.asking) {
      if (waiter.isOverdue(now)) {
        List<NodeState> useless = closed.openWithRoom(waiter);
        if (!useless.isEmpty() || admitted.keepsOthersOut(waiter)) {
          failed.put(waiter, useless);
        } else {
          any |= waiter.stopAvoiding();
        }
      }
    }
    failed.forEach(
        (waiter, nodes) ->
            waiter.fail(
                now,
                bundler.level(waiter.demand).stream()
                    .flatMap(
                        level ->
                            nodes.stream()
                                .flatMap(
                                    node -> Stream.ofNullable(node.node().labels().get(level))))
                    .toList()));
    return any || !failed.isEmpty();
  }

  private Map<ScaleUp, ScaleUpNote> describe(Map<Placeholder, Bundle> wanted, Instant now) {
    Map<ScaleUp, List<Placeholder>> byWaiter = new HashMap<>();
    Map<ScaleUp, Long> gpus = new HashMap<>();
    wanted.forEach(
        (placeholder, bundle) ->
            bundle.waiters.forEach(
                waiter -> {
                  byWaiter.computeIfAbsent(waiter, unused -> new ArrayList<>()).add(placeholder);
                  gpus.merge(waiter, gpus(bundle, now), Long::sum);
                }));
    Map<ScaleUp, ScaleUpNote> notes = new HashMap<>();
    byWaiter.forEach(
        (waiter, own) ->
            notes.put(
                waiter,
                own.stream()
                    .flatMap(
                        placeholder -> placeholders.writes.failure(placeholder.name()).stream())
                    .findFirst()
                    .map(ScaleUpNote::refused)
                    .orElseGet(
                        () ->
                            ScaleUpNote.asking(
                                gpus.getOrDefault(waiter, 0L),
                                own.get(0).askedAt(),
                                new Key(namespace, own.get(0).name())))));
    return notes;
  }

  private long gpus(Bundle bundle, Instant now) {
    return bundle
        .needs(cluster.ledger().reservationCost(), bundle.waiters.get(0).isOverdue(now))
        .amounts()
        .entrySet()
        .stream()
        .filter(each -> cluster.pricing().isGpu(each.getKey()))
        .mapToLong(Map.Entry::getValue)
        .sum();
  }

  /**
   * A node is closed only once the placeholders are gone of those of a gang's pods that fit there.
   */
  private void mark(Autoscaler provider, Set<String> kept, Set<String> closed) {
    boolean deleting = placeholders.writes.anyInFlight(Command.DeletePlaceholder.class);
    for (NodeState node : cluster.nodes()) {
      boolean labelled = node.node().labels().containsKey(Autoscaler.CLOSED_LABEL);
      Command.MarkNode wanted =
          new Command.MarkNode(
              node.name(),
              kept.contains(node.name()) ? provider : null,
              closed.contains(node.name()) && (labelled || !deleting));
      if (wanted.closed() != labelled || !node.node().scaling().isKeptFrom(wanted.keptFrom())) {
        marks.send(node.name(), wanted);
      }
    }
    marks.sweep();
  }
}
