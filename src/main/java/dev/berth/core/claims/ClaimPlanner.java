package dev.berth.core.claims;

import static java.util.Objects.requireNonNull;

import dev.berth.core.filter.Cluster;
import dev.berth.core.filter.HeldCapacity;
import dev.berth.core.filter.Simulation;
import dev.berth.core.ledger.Changes;
import dev.berth.core.ledger.ClassAccount;
import dev.berth.core.ledger.Classes;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.Quota;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Blocker;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Reason;
import dev.berth.core.model.Resources;
import dev.berth.core.model.Sums;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.planning.Blocked;
import dev.berth.core.planning.Candidate;
import dev.berth.core.planning.Plan;
import dev.berth.core.planning.Result;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Plans for one claim that has no node.
 *
 * @param company the claims of its VM. Beside them, it will not have to move when the VM starts.
 */
record ClaimPlanner(Claim claim, List<Claim> company, ClaimNodePicker picker) implements Candidate {
  private static final Set<Changes.Topic> FOR_ROOM =
      Set.of(Changes.Topic.CLASSES, Changes.Topic.FAIRNESS);

  @Override
  public Holder holder() {
    return claim.holder();
  }

  @Override
  public Result plan(Simulation on, Collection<NodeState> nodes) {
    ClassSpec gpuClass = on.cluster().classes().spec(claim.className());
    boolean paid = gpuClass != null && claim.status().phase().charged();
    Blocker blocker =
        paid ? null : on.quota(holder()).checkClaim(claim.className(), claim.count(), List.of());
    if (blocker != null) {
      return Blocked.byQuota(blocker);
    }
    String resource = requireNonNull(gpuClass).resource();
    HeldCapacity held = on.cluster().held();
    Predicate<NodeState> passesHolds =
        node -> node.free(resource) - held.against(holder(), node).get(resource) >= claim.count();
    Optional<String> node = picker.pick(List.of(claim), company, nodes, passesHolds);
    if (node.isPresent()) {
      Usage usage =
          Usage.onNode(holder().uid(), holder(), node.get(), Resources.of(resource, claim.count()));
      return new Plan(
          List.of(
              usage.with(
                  usage.resources(), paid ? List.of() : List.of(gpuClass.charge(claim.count())))));
    }
    return new Blocked(
        picker.pick(List.of(claim), company, nodes, any -> true).isPresent()
            ? Reason.HELD_FOR_OTHER.because(
                "the free GPUs of class %s are kept for %s"
                    .formatted(claim.className(), held.phrase()))
            : Reason.CAPACITY.because(picker.noRoom(List.of(claim))),
        FOR_ROOM);
  }

  @Override
  public List<Charge> leastCharges(Cluster cluster) {
    ClassSpec gpuClass = cluster.classes().spec(claim.className());
    return gpuClass == null || claim.status().phase().charged()
        ? List.of()
        : List.of(gpuClass.charge(claim.count()));
  }

  @Override
  public List<Charge> cost(Simulation vacated) {
    return cost(List.of(claim), vacated, holder(), any -> true);
  }

  /**
   * What those of some claims that are not charged yet will cost, if one node could take them all.
   */
  static List<Charge> cost(
      List<Claim> claims, Simulation vacated, Holder waiter, Predicate<NodeState> allowed) {
    Classes classes = vacated.cluster().classes();
    Quota quota = vacated.quota(waiter);
    List<Charge> charges = new ArrayList<>();
    Map<String, Long> units = new HashMap<>();
    for (Claim each : claims) {
      if (!each.status().phase().charged()) {
        if (quota.checkClaim(each.className(), each.count(), charges) != null) {
          return List.of();
        }
        charges.add(requireNonNull(classes.spec(each.className())).charge(each.count()));
        Sums.add(units, each.className(), each.count());
      }
    }
    Predicate<NodeState> takesAll =
        node ->
            units.entrySet().stream()
                .allMatch(
                    asked -> {
                      ClassAccount account = requireNonNull(classes.account(asked.getKey()));
                      return account.on(node.name()) != null
                          && node.free(account.spec().resource()) >= asked.getValue();
                    });
    return vacated.cluster().nodes().stream().anyMatch(takesAll.and(allowed)) ? charges : List.of();
  }
}
