package dev.berth.core.claims;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.commands.Command;
import dev.berth.core.commands.Outbox;
import dev.berth.core.commands.Outcome;
import dev.berth.core.model.Reason;
import dev.berth.core.model.Sums;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.claim.ClaimFact;
import dev.berth.core.model.claim.ClaimPhase;
import dev.berth.core.model.claim.ClaimStatus;
import dev.berth.core.queue.Timers;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Gathers the decisions of one pass into writes. The members of a set go in one command, in order.
 * If that fails, only they are held back.
 */
public final class ClaimWrites {
  private final ClaimCache cache;
  private final Timers timers;
  private final Outbox outbox;
  private final Consumer<Claim> changed;
  private final Map<Claim, Set<Claim>> batches = new LinkedHashMap<>();
  private final Set<Claim> toExplain = new LinkedHashSet<>();
  private final Map<Long, List<Claim>> inFlight = new HashMap<>();
  private long lastId;

  /** {@code changed} is told of each claim whose state changes here. */
  ClaimWrites(ClaimCache cache, Timers timers, Outbox outbox, Consumer<Claim> changed) {
    this.cache = cache;
    this.timers = timers;
    this.outbox = outbox;
    this.changed = changed;
  }

  public int size() {
    return inFlight.size();
  }

  /** The time as the API stores it, so that a decision equals what is read back. */
  Instant now() {
    return timers.now().truncatedTo(ChronoUnit.SECONDS);
  }

  void decide(Claim claim, ClaimStatus status) {
    decide(List.of(claim), unused -> status);
  }

  /** Changes the members of a set. Any write also gives a new claim its phase and its finalizer. */
  void decide(List<Claim> members, UnaryOperator<ClaimStatus> change) {
    Set<Claim> batch = new LinkedHashSet<>();
    for (Claim claim : members) {
      ClaimStatus next = change.apply(claim.status()).after(claim.status(), now());
      next = next.phase() == ClaimPhase.NEW ? next.in(ClaimPhase.PENDING) : next;
      boolean protect = claim.protect() || !claim.fact().terminating();
      if (!next.equals(claim.status()) || protect != claim.protect()) {
        stage(claim, next, protect, batch);
      }
    }
  }

  /** Binds a set to a node, which ends its wait. Bound members are written first. */
  void place(List<Claim> members, String node) {
    List<Claim> heldFirst =
        members.stream()
            .sorted(Comparator.comparing(claim -> !claim.status().phase().bound()))
            .toList();
    decide(heldFirst, status -> status.placedOn(node, now()));
    members.forEach(claim -> explain(claim, null));
  }

  /** Lets a deleted claim go. */
  void unprotect(Claim claim) {
    stage(claim, claim.status(), false, new LinkedHashSet<>());
  }

  void explain(Claim claim, @Nullable WaitingCondition condition) {
    claim.condition = condition;
    toExplain.add(claim);
  }

  /** Ends any wait of a bound claim, except that for a node which is still rejected. */
  void settle(Claim claim) {
    boolean rejected =
        Reason.NODE_REJECTED.isOf(claim.condition()) && !claim.status().rejections().isEmpty();
    if (claim.condition() != null && !rejected) {
      explain(claim, null);
    }
  }

  void forgetUnexplained() {
    toExplain.clear();
  }

  public void flush() {
    while (!batches.isEmpty()) {
      Set<Claim> batch = batches.values().iterator().next();
      batch.forEach(batches::remove);
      List<Claim> members =
          batch.stream().filter(claim -> cache.has(claim) && claim.unwritten()).toList();
      if (!members.isEmpty()) {
        send(members);
      }
    }
    for (Claim claim : Sums.take(toExplain)) {
      // A write in flight carries the condition, and its end brings the claim back here.
      if (cache.has(claim) && !(claim.busy() && claim.unwritten())) {
        outbox.conditions().set(claim.ref(), claim.condition(), claim.fact().stored().generation());
      }
    }
  }

  public void apply(Outcome.ClaimsWritten outcome) {
    List<Claim> members = requireNonNullElse(inFlight.remove(outcome.id()), List.of());
    outcome.latest().stream().filter(fact -> cache.get(fact.uid()) != null).forEach(this::store);
    for (Claim claim : members) {
      if (outcome.gone().contains(claim.ref().uid())) {
        remove(claim);
      }
      if (cache.has(claim)) {
        claim.busy = false;
        cache.decide(claim, claim.fact().status(), claim.fact().isProtected());
        ended(claim, outcome.failure());
      }
    }
  }

  /** Takes in a claim as the API server has it. */
  void store(ClaimFact fact) {
    Claim claim = cache.store(fact);
    if (claim != null) {
      outbox.conditions().observe(claim.ref(), fact.waiting());
      // A condition can land after its wait has ended.
      toExplain.add(claim);
      changed.accept(claim);
    }
  }

  void remove(Claim claim) {
    if (cache.has(claim)) {
      cache.remove(claim);
      outbox.conditions().forget(claim.ref());
      changed.accept(claim);
    }
  }

  private void stage(Claim claim, ClaimStatus status, boolean protect, Set<Claim> batch) {
    if (claim.busy()) {
      throw new IllegalStateException("claim " + claim.ref() + " is being written");
    }
    cache.decide(claim, status, protect);
    for (Claim member : List.copyOf(batches.getOrDefault(claim, Set.of(claim)))) {
      batch.add(member);
      batches.put(member, batch);
    }
    changed.accept(claim);
  }

  private void send(List<Claim> members) {
    List<Command.ClaimWrite> writes = new ArrayList<>();
    for (Claim claim : members) {
      claim.busy = true;
      changed.accept(claim);
      outbox
          .conditions()
          .carried(claim.ref(), claim.condition(), claim.fact().stored().generation());
      writes.add(
          new Command.ClaimWrite(claim.fact(), claim.status(), claim.protect(), claim.condition()));
    }
    inFlight.put(++lastId, members);
    outbox.send(new Command.WriteClaims(lastId, writes));
  }

  private void ended(Claim claim, @Nullable String failure) {
    claim.failures = failure == null ? 0 : claim.failures + 1;
    changed.accept(claim);
    if (failure == null) {
      outbox.conditions().repair(claim.ref());
      toExplain.add(claim);
      return;
    }
    claim.busy = true;
    explain(claim, Reason.writeFailed(failure));
    timers.after(
        Timers.backoff(claim.failures),
        () -> {
          claim.busy = false;
          explain(claim, null);
          changed.accept(claim);
        });
  }
}
