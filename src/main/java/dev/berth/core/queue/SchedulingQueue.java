package dev.berth.core.queue;

import static java.util.Objects.requireNonNull;

import dev.berth.core.filter.Cluster;
import dev.berth.core.ledger.Changes;
import dev.berth.core.model.Tier;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.planning.Blocked;
import dev.berth.core.planning.Candidate;
import dev.berth.core.planning.Plan;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * All work that is due or waiting, served in {@link QueueOrder}. As in kube-scheduler, what does
 * not fit is parked until a change could help it. It is then tried only on the nodes that have
 * gained room, unless something else that it waits for has changed.
 */
public final class SchedulingQueue {
  private final Cluster cluster;

  private final Holds holds;
  private final Map<Object, EquivalenceClass> classes = new LinkedHashMap<>();
  private final Map<String, Waiter> byId = new HashMap<>();

  /** The classes to try, by their next member. */
  private final ActiveClasses active;

  private final Map<String, EquivalenceClass> classOf = new HashMap<>();

  /** By pod, claim or gang, the id of its place as new demand. */
  private final Map<String, String> idOfHolder = new HashMap<>();

  private @Nullable Preemptor preemptor;

  private final ParkedPools pools;

  /** If a class's head was skipped, the class is retried on every change until it is parked. */
  private final Set<EquivalenceClass> skipped = new LinkedHashSet<>();

  private final Obstacles obstacles;

  private final Recounts recounts;
  private long activatedAt;

  public SchedulingQueue(Cluster cluster, Timers timers, Duration holdAfter) {
    this.cluster = cluster;

    active = new ActiveClasses(cluster.fairness());
    obstacles = new Obstacles(cluster);
    pools = new ParkedPools(cluster, timers, obstacles);
    recounts = new Recounts(cluster, timers, classes.values());
    holds = new Holds(cluster, timers, holdAfter, recounts);
  }

  public Preemptor preemptor() {
    return requireNonNull(preemptor);
  }

  public void setPreemptor(Preemptor given) {
    preemptor = given;
  }

  public Holds holds() {
    return holds;
  }

  public boolean has(String id) {
    return byId.containsKey(id);
  }

  public void put(Waiter waiter) {
    remove(waiter.place().id());
    byId.put(waiter.place().id(), waiter);

    EquivalenceClass like = classes.computeIfAbsent(keyOf(waiter), EquivalenceClass::new);
    classOf.put(waiter.place().id(), like);
    if (waiter.place().stage() == QueueOrder.Stage.NEW_DEMAND) {
      idOfHolder.put(waiter.place().holder(), waiter.place().id());
    }
    unpark(like);
    like.members.add(waiter);
    like.newcomers.add(waiter);
    setNext(like, like.members.first());
  }

  /** Has a waiter tried again on all nodes, and told why it waits, if it still does. */
  public void retry(String id) {
    Waiter waiter = byId.get(id);
    if (waiter != null) {
      put(waiter);
    }
  }

  /** The same for a pod, a claim or a gang that waits as new demand. */
  public void retryHolder(String uid) {
    retry(idOfHolder.getOrDefault(uid, ""));
  }

  /** A waiter that has room kept for it is like no other. */
  private Object keyOf(Waiter waiter) {
    return cluster.kept().of(waiter.place().holder()) != null
        ? waiter.place().id()
        : waiter.equivalenceKey();
  }

  public void remove(String id) {
    Waiter waiter = byId.remove(id);
    if (waiter == null) {
      return;
    }

    EquivalenceClass like = requireNonNull(classOf.remove(id));
    idOfHolder.remove(waiter.place().holder(), id);
    UnschedulablePool pool = like.parkedIn;
    unpark(like);
    like.members.remove(waiter);
    like.newcomers.remove(waiter);
    if (like.next != null && like.next.place().id().equals(id)) {
      setNext(like, like.members.higher(waiter));
      activateNextOfPool(like, null);
    }
    if (like.members.isEmpty()) {
      classes.remove(like.key);
      skipped.remove(like);
    } else if (pool != null) {
      pool.add(like);
    }
  }

  /** Sees to it that the numbers in the waiters' messages follow the changes so far. */
  public void planRecount() {
    recounts.plan();
  }

  /** Activates the waiters that a change since the last call could help. */
  public void activate() {
    if (cluster.changes().now() == activatedAt && !pools.isDue()) {
      return;
    }
    activatedAt = cluster.changes().now();
    skipped.forEach(this::activate);
    pools.startRounds(this::activate);
  }

  private static boolean isStuck(EquivalenceClass like) {
    return like.obstacle != null && like.obstacle.stands();
  }

  /** Tries the next waiter. Returns false if there was none. */
  public boolean serveNext() {
    ActiveClasses.Turn turn = active.first();
    if (turn == null) {
      return recountNext();
    }
    try {
      // One that fits no pool takes its holds and its victims in the turn of its best tier.
      if (active.hasLater(turn)
          && !fits(turn.waiter(), turn.rank().tier())
          && fits(turn.waiter(), Tier.SPARE)) {
        active.postpone(turn);
      } else {
        serveInRound(turn.like(), turn.waiter());
      }
    } catch (RuntimeException bug) {
      // It would otherwise stay first, and stop all behind it.
      remove(turn.waiter().place().id());
      throw bug;
    } finally {
      cluster.fairness().serve(Tier.SPARE);
    }
    return true;
  }

  /** Recounts come after all other work. */
  private boolean recountNext() {
    EquivalenceClass like = recounts.poll();
    if (like != null && !like.members.isEmpty()) {
      like.recount = true;
      activate(like);
    }
    return like != null;
  }

  /** From now on, the waiter gets GPUs only where it has this tier or a better one. */
  private boolean fits(Waiter waiter, Tier least) {
    cluster.fairness().serve(least);
    Candidate candidate = waiter.candidate();
    return candidate != null && candidate.plan(cluster, cluster.nodes()) instanceof Plan;
  }

  private void serveInRound(EquivalenceClass like, Waiter waiter) {
    UnschedulablePool from = like.activatedBy;
    like.activatedBy = null;
    try {
      serve(like, waiter);

    } finally {
      like.activatedBy = from;
      activateNextOfPool(like, waiter);
    }
  }

  private void serve(EquivalenceClass like, Waiter waiter) {
    Blocked result = attempt(like, waiter);
    if (result != null && !like.key.equals(keyOf(waiter))) {
      put(waiter);
      return;
    }
    if (result != null) {
      waiter.blocked(result.condition());
    }
    if (result == null) {
      remove(waiter.place().id());
    } else if (result.retryOn().contains(Changes.Topic.NEIGHBOURS)
        && !like.members.stream().allMatch(other -> other.labels().equals(waiter.labels()))) {
      // Another member has other labels, so affinity and spread rules may let it in.

      like.blocked = null;
      waiter.tell(result.condition());
      setNext(like, like.members.higher(waiter));
    } else {
      park(like, waiter, result);
    }
  }

  /** New numbers go to newcomers at once, and to the others with the next recount. */
  private void park(EquivalenceClass like, Waiter first, Blocked result) {
    WaitingCondition condition = result.condition();
    boolean all =
        like.recount
            || like.blocked == null
            || !like.blocked.condition().reason().equals(condition.reason());
    (all ? like.members : like.newcomers)
        .tailSet(first, true)
        .forEach(each -> each.tell(condition));
    boolean asBefore = result.equals(like.blocked) && isStuck(like);
    // A class is not parked while earlier members failed only for their own labels.
    like.blocked = like.members.lower(first) == null ? result : null;
    like.blockedAt = cluster.changes().now();

    // Room that is kept for a waiter looks taken, and its victims' charges look unpaid.
    boolean plain = like.blocked != null && cluster.kept().of(first.place().holder()) == null;
    like.obstacle =
        !plain
            ? null
            : asBefore && !like.recount ? like.obstacle : obstacles.first(first.obstacles(result));
    like.recount = false;
    like.newcomers.clear();
    setNext(like, null);
    if (like.blocked != null && !like.members.isEmpty()) {
      skipped.remove(like);
      pools.add(
          new UnschedulablePool.Kind(
              first.gpuKey(), condition.reason(), result.retryOn(), like.obstacle),
          like);
    }
  }

  private @Nullable Blocked attempt(EquivalenceClass like, Waiter waiter) {
    Blocked blocked = like.blocked;
    if (blocked != null
        && !like.recount
        && like.newcomers.isEmpty()
        && isStuck(like)
        && !like.members.first().mayEvict()) {
      return blocked;
    }
    if (blocked == null
        || like.recount
        || !like.newcomers.isEmpty()
        || cluster.changes().changedSince(blocked.retryOn(), like.blockedAt)) {
      return waiter.attempt(cluster.nodes());
    }
    Blocked result = waiter.attempt(cluster.ledger().openedSince(like.blockedAt));
    if (result == null) {
      return null;
    }
    return blocked.retryOn().containsAll(result.retryOn())
        ? blocked
        : waiter.attempt(cluster.nodes());
  }

  private void activateNextOfPool(EquivalenceClass like, @Nullable Waiter tried) {
    UnschedulablePool from = like.activatedBy;
    like.activatedBy = null;
    if (from != null) {
      activate(from.after(like, tried, cluster.ledger()));
    }
  }

  private void activate(@Nullable EquivalenceClass like) {
    if (like != null) {
      unpark(like);
      setNext(like, like.members.first());
    }
  }

  private static void unpark(EquivalenceClass like) {
    if (like.parkedIn != null) {
      like.parkedIn.remove(like);
    }
  }

  private void setNext(EquivalenceClass like, @Nullable Waiter next) {
    active.set(like, next);
    if (!like.members.isEmpty()
        && (next == null || !like.members.first().place().id().equals(next.place().id()))) {
      skipped.add(like);
    }
  }
}
