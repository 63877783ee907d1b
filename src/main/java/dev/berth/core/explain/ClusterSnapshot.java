package dev.berth.core.explain;

import dev.berth.core.fairness.Shares;
import dev.berth.core.model.Change;
import dev.berth.core.model.Fact;
import dev.berth.core.model.Key;
import dev.berth.core.planning.SchedulerConfig;
import dev.berth.core.report.Explanation;
import dev.berth.core.report.Overview;
import dev.berth.core.scheduler.Scheduler;
import dev.berth.core.score.Policy;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** A cluster at one moment, in a ledger of its own that can be asked about. */
public final class ClusterSnapshot {
  final List<Fact> facts;
  final SchedulerConfig config;
  final Supplier<Policy> policy;
  final Instant now;
  final Runnable checkpoint;

  /** It has followed the facts, and decides nothing. */
  final Scheduler scheduler;

  public ClusterSnapshot(
      List<Fact> facts, SchedulerConfig config, Supplier<Policy> policy, Instant now) {
    this(facts, config, policy, now, () -> {});
  }

  /** The checkpoint is run often during any question, and may end it by throwing. */
  public ClusterSnapshot(
      List<Fact> facts,
      SchedulerConfig config,
      Supplier<Policy> policy,
      Instant now,
      Runnable checkpoint) {
    this.checkpoint = checkpoint;
    this.facts = facts;
    this.config = config;
    this.policy = policy;
    this.now = now;
    scheduler = newScheduler(() -> now);
    facts.forEach(fact -> scheduler.apply(Change.seen(fact)));
    scheduler.follow();
  }

  public Shares shares() {
    return scheduler.planners().cluster().fairness().shares();
  }

  public Overview overview() {
    return new Inventory(this).overview();
  }

  /**
   * Explains a pod, claim, gang, job or vm. Nothing if there is no such object.
   *
   * @param whole false if only part of the cluster could be read: only what is stored is then told
   */
  public Optional<Explanation> explain(String kind, Key key, boolean whole) {
    return new Explainer(this, whole).explain(kind, key);
  }

  Scheduler newScheduler(InstantSource clock) {
    Iterator<Integer> numbers = Stream.iterate(1, number -> number + 1).iterator();
    Scheduler made = new Scheduler(config, policy.get(), clock, () -> "new-" + numbers.next());
    made.ledger().onChange(node -> checkpoint.run());
    return made;
  }

  <F extends Fact> Stream<F> all(Class<F> type) {
    return facts.stream().filter(type::isInstance).map(type::cast);
  }
}
