package dev.berth.core.placement;

import static java.util.Objects.requireNonNull;

import dev.berth.core.claims.Claim;
import dev.berth.core.claims.Orders;
import dev.berth.core.facts.Reason;
import dev.berth.core.facts.Rejection;
import dev.berth.core.facts.WaitingCondition;
import dev.berth.core.fit.Cluster;
import dev.berth.core.ledger.Changes;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.Quota;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A claim that waits to be held for its own sake. */
record ClaimWaiter(Rank rank, Object line, Claim claim, ClaimParts claims) implements Waiter {
  private static final Set<Changes.Topic> FOR_ROOM = Set.of(Changes.Topic.CLASSES);
  private static final Set<Changes.Topic> FOR_BUDGET =
      Set.of(Changes.Topic.CLASSES, Changes.Topic.BUDGETS);

  private record Shape(String namespace, String className, int count, List<Rejection> rejections) {}

  static ClaimWaiter of(Claim claim, ClaimParts claims) {
    return new ClaimWaiter(
        rank(claim),
        new Shape(
            claim.ref().namespace(), claim.className(), claim.count(), claim.status().rejections()),
        claim,
        claims);
  }

  static Rank rank(Claim claim) {
    return Rank.of(Turn.ORDER, claim.ref(), claim.fact().created());
  }

  /** A pick is one look-up, so it gains nothing from knowing which nodes have changed. */
  @Override
  public Decision.@Nullable Waits attempt(@Nullable Collection<NodeState> only) {
    Parts parts = claims.parts();
    Cluster cluster = parts.cluster();
    Quota quota = cluster.ledger().budgets().quota(claim.ref().namespace());
    WaitingCondition refusal =
        Orders.refusal(
            quota,
            claim.className(),
            cluster.classes().spec(claim.className()),
            claim.count(),
            List.of());
    if (refusal != null) {
      return new Decision.Waits(refusal, FOR_BUDGET);
    }
    // Beside the other claims of its VM, it will not have to move when that starts.
    List<Claim> company =
        parts.users().setOf(claim.ref().key()).stream()
            .map(parts.cache()::get)
            .filter(Objects::nonNull)
            .toList();
    String resource = requireNonNull(cluster.classes().spec(claim.className())).resource();
    Optional<String> node =
        claims
            .picker()
            .pick(
                List.of(claim),
                company,
                each ->
                    each.free(resource)
                            - cluster
                                .kept()
                                .from(rank.id(), rank.priority(), each.name())
                                .get(resource)
                        >= claim.count());
    if (node.isEmpty() && claims.picker().pick(List.of(claim)).isPresent()) {
      return new Decision.Waits(
          Reason.HELD_FOR_OTHER.because(
              "the free GPUs of class %s are kept for a larger workload which has waited long"
                  .formatted(claim.className())),
          FOR_ROOM);
    }
    if (node.isEmpty()) {
      return new Decision.Waits(
          Reason.CAPACITY.because(claims.picker().noRoom(List.of(claim))), FOR_ROOM);
    }
    claims.writes().place(List.of(claim), node.get());
    return null;
  }

  @Override
  public void tell(WaitingCondition condition) {
    claims.writes().decide(claim, claim.status());
    claims.writes().explain(claim, condition);
  }
}
