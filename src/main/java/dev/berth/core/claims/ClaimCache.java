package dev.berth.core.claims;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.facts.Charge;
import dev.berth.core.facts.ClaimFact;
import dev.berth.core.facts.ClaimPhase;
import dev.berth.core.facts.ClaimStatus;
import dev.berth.core.facts.Key;
import dev.berth.core.facts.Ref;
import dev.berth.core.facts.Resources;
import dev.berth.core.facts.WaitingCondition;
import dev.berth.core.ledger.Classes;
import dev.berth.core.ledger.Ledger;
import dev.berth.core.ledger.Sums;
import dev.berth.core.ledger.Usage;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** All claims, indexed, with what each takes kept in the ledger. */
public final class ClaimCache {
  private final Ledger ledger;
  private final Classes classes;
  private final ClaimCoverage covers;
  private final Map<String, Claim> byUid = new LinkedHashMap<>();
  private final Map<Key, Claim> byKey = new HashMap<>();
  private final Map<Claim, ClaimUsage> footprints = new HashMap<>();
  private final Index<String, Claim> byNode = new Index<>();
  private final Index<String, Claim> byUser = new Index<>();
  private final Index<String, Claim> byOwner = new Index<>();
  private final Index<String, Claim> byRejectedNode = new Index<>();
  private final Map<String, Map<ClaimPhase, Long>> unitsByClass = new HashMap<>();
  private final Map<String, Long> chargedByClass = new HashMap<>();

  public ClaimCache(Ledger ledger, Classes classes) {
    this.ledger = ledger;
    this.classes = classes;
    covers =
        new ClaimCoverage(
            ledger,
            user ->
                byUser.get(user).stream()
                    .map(footprints::get)
                    .filter(f -> f != null && user.equals(f.user()))
                    .toList());
  }

  public ClaimCoverage covers() {
    return covers;
  }

  public @Nullable Claim get(String uid) {
    return byUid.get(uid);
  }

  public @Nullable Claim get(Key key) {
    return byKey.get(key);
  }

  public List<Claim> all() {
    return List.copyOf(byUid.values());
  }

  /** Those held on a node, on their way to or from it, or lost on it. */
  public List<Claim> near(String node) {
    return byNode.get(node);
  }

  public List<Claim> usedBy(String userUid) {
    return byUser.get(userUid);
  }

  public List<Claim> templatesOf(String vmiUid) {
    return byOwner.get(vmiUid);
  }

  public List<Claim> rejecting(String node) {
    return byRejectedNode.get(node);
  }

  public long units(String className, ClaimPhase... phases) {
    Map<ClaimPhase, Long> units = unitsByClass.getOrDefault(className, Map.of());
    return Stream.of(phases).mapToLong(phase -> units.getOrDefault(phase, 0L)).sum();
  }

  /** Whether any claim of a class is held or lost. */
  public boolean inUse(String className) {
    return chargedByClass.containsKey(className);
  }

  /**
   * Takes in a claim as the API server has it. A decision that is being written stays.
   *
   * @return the claim, or null if a later state of it is already known
   */
  public @Nullable Claim store(ClaimFact fact) {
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

  public void remove(Claim claim) {
    byUid.remove(claim.ref().uid());
    byKey.remove(claim.ref().key(), claim);
    byOwner.set(ownerUid(claim.fact), claim, false);
    replace(claim, null);
  }

  /** Records a decision, and debits it at once. */
  public void decide(Claim claim, ClaimStatus status, boolean protect) {
    claim.status = status;
    claim.protect = protect;
    account(claim);
  }

  public void explain(Claim claim, @Nullable WaitingCondition condition) {
    claim.condition = condition;
  }

  public void setBusy(Claim claim, boolean busy) {
    claim.busy = busy;
  }

  /** Counts a write's end. Returns how many have failed in a row. */
  public int countFailure(Claim claim, boolean failed) {
    claim.failures = failed ? claim.failures + 1 : 0;
    return claim.failures;
  }

  /** Brings the ledger up to date with a claim, or with a change to its class. */
  public void account(Claim claim) {
    replace(claim, ClaimUsage.of(claim, classes.spec(claim.className())));
  }

  private void replace(Claim claim, @Nullable ClaimUsage now) {
    ClaimUsage before = now == null ? footprints.remove(claim) : footprints.put(claim, now);
    if (Objects.equals(before, now)) {
      return;
    }
    if (before != null) {
      index(claim, before, false);
    }
    if (now != null) {
      index(claim, now, true);
    }
    hold(claim, before, now);
    Stream.of(before, now)
        .filter(Objects::nonNull)
        .map(ClaimUsage::user)
        .filter(Objects::nonNull)
        .distinct()
        .forEach(covers::spend);
  }

  /**
   * Each node and the charge are separate holdings, so that one can change and free nothing else.
   */
  private void hold(Claim claim, @Nullable ClaimUsage before, @Nullable ClaimUsage now) {
    String uid = claim.ref().uid();
    Set<String> nodes = new HashSet<>(before == null ? Set.of() : before.nodes());
    nodes.addAll(now == null ? Set.of() : now.nodes());
    for (String node : nodes) {
      String resource = now != null && now.nodes().contains(node) ? now.resource() : null;
      ledger.hold(
          uid + "@" + node,
          resource == null ? null : Usage.onNode(node, Resources.of(resource, claim.count())));
    }
    Usage charge = null;
    if (now != null && now.charged()) {
      Charge amount =
          Charge.of(
              requireNonNullElse(now.resource(), ""),
              List.of(now.className()),
              now.count() * 1000L);
      charge = Usage.ofTenant(claim.ref().namespace(), List.of(amount));
    }
    ledger.hold(uid, charge);
  }

  private void index(Claim claim, ClaimUsage footprint, boolean present) {
    int sign = present ? 1 : -1;
    footprint.near().forEach(node -> byNode.set(node, claim, present));
    footprint.rejected().forEach(node -> byRejectedNode.set(node, claim, present));
    byUser.set(footprint.user(), claim, present);
    Sums.add(
        unitsByClass, footprint.className(), footprint.phase(), (long) sign * footprint.count());
    Sums.add(chargedByClass, footprint.className(), footprint.charged() ? sign : 0);
  }

  private static @Nullable String ownerUid(ClaimFact fact) {
    Ref owner = fact.owner();
    return owner == null ? null : owner.uid();
  }
}
