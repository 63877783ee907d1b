package dev.berth.core.placement;

import dev.berth.core.claims.Claim;
import dev.berth.core.claims.NodeLosses;
import dev.berth.core.facts.Change;
import dev.berth.core.facts.ClaimFact;
import dev.berth.core.facts.Key;
import dev.berth.core.facts.VmFact;
import dev.berth.core.ledger.Sums;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;

/** Works out which claims and users each change concerns, and queues their work. */
final class ClaimLifecycle {
  private final Parts parts;
  private final ClaimParts claims;
  private final ClaimReconciler upkeep;
  private final Attachments attachments;
  private final ClaimPods claimPods;
  private final Set<Claim> changedClaims = new LinkedHashSet<>();
  private final Set<String> changedSums = new LinkedHashSet<>();
  private final Set<String> changedNodes = new LinkedHashSet<>();
  private final Set<String> changedVms = new LinkedHashSet<>();
  private boolean allChanged;
  private long revision;

  ClaimLifecycle(Parts parts, Attempts attempts) {
    this.parts = parts;
    claims = ClaimParts.of(parts, changedClaims::add);
    upkeep = new ClaimReconciler(claims, changedClaims::add);
    attachments = new Attachments(claims);
    claimPods = new ClaimPods(claims, attachments, attempts);
    parts.cluster().ledger().onChange(changedSums::add);
  }

  NodeLosses losses() {
    return claims.losses();
  }

  ClaimWrites writes() {
    return claims.writes();
  }

  /** Grows whenever the state of a claim, or of a loss, may have changed. */
  long revision() {
    return revision;
  }

  void apply(Change change, ClaimFact fact) {
    Claim known = parts.cache().get(fact.uid());
    if (!change.gone()) {
      claims.writes().store(fact);
    } else if (known != null) {
      claims.writes().remove(known);
    }
  }

  void apply(Change change, VmFact vm) {
    parts.users().setVm(vm.uid(), change.gone() ? null : vm).stream()
        .map(parts.cache()::get)
        .filter(Objects::nonNull)
        .forEach(changedClaims::add);
    changedVms.add(vm.uid());
  }

  /** Returns whether there is such a claim. */
  boolean retry(Key key) {
    Claim claim = parts.cache().get(key);
    if (claim != null) {
      changedClaims.add(claim);
    }
    return claim != null;
  }

  void notCreated(Outcome.ClaimNotCreated outcome) {
    attachments.notCreated(outcome.claim(), outcome.cause());
  }

  void nodeChanged(String node, boolean healthChanged) {
    changedNodes.add(node);
    if (healthChanged) {
      changedClaims.addAll(claims.rejections().forgive(node));
    }
  }

  /** For a change that may concern any claim: to a class, or to what is known of VMIs. */
  void allChanged() {
    allChanged = true;
  }

  /** Keeps the sums true, and does none of the work. */
  void follow() {
    if (allChanged) {
      allChanged = false;
      parts.cache().all().forEach(parts.cache()::account);
    }
    Stream.of(changedClaims, changedSums, changedNodes, changedVms).forEach(Set::clear);
    parts.users().takeChanged();
    claims.writes().forgetUnexplained();
  }

  /** Queues the work that the changes since the last call have made due. */
  void queueWork() {
    if (allChanged) {
      allChanged = false;
      parts.cache().all().forEach(parts.cache()::account);
      changedClaims.addAll(parts.cache().all());
      parts.cluster().ledger().nodes().forEach(node -> changedSums.add(node.name()));
    }
    Sums.take(changedVms).forEach(claims.rejections()::reviewVm);
    Sums.take(changedSums).forEach(this::reviewLoss);
    for (String node : Sums.take(changedNodes)) {
      changedClaims.addAll(parts.cache().near(node));
      revision++;
    }
    Set<Claim> dueClaims = new LinkedHashSet<>();
    Set<ClaimUser> dueUsers = new LinkedHashSet<>();
    for (Claim claim : Sums.take(changedClaims)) {
      dueClaims.add(claim);
      dueUsers.addAll(parts.users().naming(claim.ref().key()));
      revision++;
    }
    for (ClaimUser user : parts.users().takeChanged()) {
      dueUsers.add(user);
      dueClaims.addAll(parts.cache().usedBy(user.ref.uid()));
      dueClaims.addAll(parts.cache().templatesOf(user.ref.uid()));
      // Another user may have been standing back for this one.
      user.keys.forEach(key -> dueUsers.addAll(parts.users().naming(key)));
      parts
          .cache()
          .usedBy(user.ref.uid())
          .forEach(claim -> dueClaims.addAll(neighboursOnShortNode(claim)));
    }
    dueClaims.forEach(upkeep::queue);
    dueUsers.forEach(claimPods::queue);
  }

  /** Whether a user has started decides which claims give way on a short node. */
  private List<Claim> neighboursOnShortNode(Claim claim) {
    String node = claim.status().boundTo();
    return node != null && claims.losses().shortSince(claim) != null
        ? parts.cache().near(node)
        : List.of();
  }

  private void reviewLoss(String node) {
    NodeLosses losses = claims.losses();
    if (losses.review(node)) {
      changedNodes.add(node);
      parts.timers().at("loss/" + node, losses.nextDeadline(node), () -> changedSums.add(node));
    }
  }
}
