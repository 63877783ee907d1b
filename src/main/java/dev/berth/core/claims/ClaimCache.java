package dev.berth.core.claims;

import dev.berth.core.ledger.ClassAccount;
import dev.berth.core.ledger.Classes;
import dev.berth.core.ledger.Ledger;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Index;
import dev.berth.core.model.Key;
import dev.berth.core.model.Ref;
import dev.berth.core.model.Sums;
import dev.berth.core.model.claim.ClaimFact;
import dev.berth.core.model.claim.ClaimPhase;
import dev.berth.core.model.claim.ClaimStatus;
import dev.berth.core.report.Summary;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** All claims, indexed, with what each uses kept in the ledger. */
public final class ClaimCache {
  private final Ledger ledger;
  private final Classes classes;
  private final ClaimCoverage coverage;
  private final Map<String, Claim> byUid = new LinkedHashMap<>();
  private final Map<Key, Claim> byKey = new HashMap<>();
  private final Map<Claim, ClaimUsage> usages = new HashMap<>();
  private final Index<String, Claim> byNode = new Index<>();
  private final Index<String, Claim> byUser = new Index<>();
  private final Index<String, Claim> byOwner = new Index<>();
  private final Index<String, Claim> byRejectedNode = new Index<>();
  private final Map<String, Map<ClaimPhase, Long>> unitsByClass = new HashMap<>();
  private final Map<String, Long> chargedByClass = new HashMap<>();
  private Consumer<Claim> listener = claim -> {};

  ClaimCache(Ledger ledger, Classes classes) {
    this.ledger = ledger;
    this.classes = classes;
    coverage =
        new ClaimCoverage(
            ledger,
            user ->
                byUser.get(user).stream()
                    .map(usages::get)
                    .filter(f -> f != null && user.equals(f.user()))
                    .toList());
  }

  /** Tells a listener of each claim whose use or phase changes. It must only take note. */
  void onChange(Consumer<Claim> given) {
    listener = given;
  }

  ClaimCoverage coverage() {
    return coverage;
  }

  public @Nullable Claim get(String uid) {
    return byUid.get(uid);
  }

  @Nullable Claim get(Key key) {
    return byKey.get(key);
  }

  /** Whether a claim has not been removed since. */
  boolean has(Claim claim) {
    return claim.equals(byUid.get(claim.ref().uid()));
  }

  public List<Claim> all() {
    return List.copyOf(byUid.values());
  }

  /** Those bound to a node, on their way to or from it, or lost on it. */
  List<Claim> near(String node) {
    return byNode.get(node);
  }

  List<Claim> usedBy(String userUid) {
    return byUser.get(userUid);
  }

  List<Claim> templatesOf(String vmiUid) {
    return byOwner.get(vmiUid);
  }

  List<Claim> rejecting(String node) {
    return byRejectedNode.get(node);
  }

  /** For gauges. */
  public Map<String, Summary.ClassUnits> unitsByClass() {
    Map<String, Summary.ClassUnits> byClass = new TreeMap<>();
    for (ClassAccount account : classes.accounts()) {
      String name = account.spec().name();
      long bound = units(name, ClaimPhase.BOUND, ClaimPhase.ATTACHED);
      long lost = units(name, ClaimPhase.LOST);
      long pending = units(name, ClaimPhase.NEW, ClaimPhase.PENDING);
      byClass.put(name, new Summary.ClassUnits(account.capacity(), bound, lost, pending + lost));
    }
    return byClass;
  }

  private long units(String className, ClaimPhase... phases) {
    Map<ClaimPhase, Long> units = unitsByClass.getOrDefault(className, Map.of());
    return Stream.of(phases).mapToLong(phase -> units.getOrDefault(phase, 0L)).sum();
  }

  /** Whether any claim of a class is bound or lost. */
  public boolean inUse(String className) {
    return chargedByClass.containsKey(className);
  }

  /**
   * Takes in a claim as the API server has it. A decision that is being written stays.
   *
   * @return the claim, or null if a later state of it is already known
   */
  @Nullable Claim store(ClaimFact fact) {
    Claim claim = byUid.get(fact.uid());
    if (claim == null) {
      claim = new Claim(fact);
      byUid.put(fact.uid(), claim);
      byKey.put(fact.ref().key(), claim);
      byOwner.set(ownerUid(fact), claim, true);
    } else if (fact.stored().olderThan(claim.fact.stored())) {
      return null;
    } else {
      boolean keepDecision = claim.busy && claim.unwritten();
      byOwner.set(ownerUid(claim.fact), claim, false);
      byOwner.set(ownerUid(fact), claim, true);
      claim.fact = fact;
      if (!keepDecision) {
        claim.status = fact.status();
        claim.protect = fact.isProtected();
      }
    }
    account(claim);
    return claim;
  }

  void remove(Claim claim) {
    byUid.remove(claim.ref().uid());
    byKey.remove(claim.ref().key(), claim);
    byOwner.set(ownerUid(claim.fact), claim, false);
    replace(claim, null);
  }

  /** Records a decision, which the ledger counts at once. */
  void decide(Claim claim, ClaimStatus status, boolean protect) {
    claim.status = status;
    claim.protect = protect;
    account(claim);
  }

  /** Brings the ledger up to date with a claim, or with a change to its class. */
  void account(Claim claim) {
    replace(claim, ClaimUsage.of(claim, classes.spec(claim.className())));
  }

  private void replace(Claim claim, @Nullable ClaimUsage now) {
    ClaimUsage before = now == null ? usages.remove(claim) : usages.put(claim, now);
    if (Objects.equals(before, now)) {
      return;
    }
    if (before != null) {
      index(claim, before, false);
    }
    if (now != null) {
      index(claim, now, true);
    }
    count(claim, before, now);
    listener.accept(claim);
    Stream.of(before, now)
        .filter(Objects::nonNull)
        .map(ClaimUsage::user)
        .filter(Objects::nonNull)
        .distinct()
        .forEach(coverage::spend);
  }

  /**
   * Each node and the charge are separate entries, so that one can change and free nothing else.
   */
  private void count(Claim claim, @Nullable ClaimUsage before, @Nullable ClaimUsage now) {
    Holder holder = claim.holder();
    Set<String> nodes = new HashSet<>(before == null ? Set.of() : before.nodes());
    nodes.addAll(now == null ? Set.of() : now.nodes());
    for (String node : nodes) {
      String id = holder.uid() + "@" + node;
      ledger.replace(id, now == null ? null : now.on(node, id, holder));
    }

    ledger.replace(
        holder.uid(),
        now != null && now.charged()
            ? Usage.onBudgets(holder.uid(), holder, List.of(now.charge()))
            : null);
  }

  private void index(Claim claim, ClaimUsage usage, boolean present) {
    int sign = present ? 1 : -1;
    usage.near().forEach(node -> byNode.set(node, claim, present));
    usage.rejected().forEach(node -> byRejectedNode.set(node, claim, present));
    byUser.set(usage.user(), claim, present);
    Sums.add(unitsByClass, usage.className(), usage.phase(), (long) sign * usage.count());
    Sums.add(chargedByClass, usage.className(), usage.charged() ? sign : 0);
  }

  private static @Nullable String ownerUid(ClaimFact fact) {
    Ref owner = fact.owner();
    return owner == null ? null : owner.uid();
  }
}
