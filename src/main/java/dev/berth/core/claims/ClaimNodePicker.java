package dev.berth.core.claims;

import static java.util.Objects.requireNonNull;

import dev.berth.core.filter.Cluster;
import dev.berth.core.ledger.ClassAccount;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Resources;
import dev.berth.core.model.Sums;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Finds a node for a set of claims: the one that has most of it already, else the fullest. */
record ClaimNodePicker(Cluster cluster, NodeLosses losses) {

  /**
   * For claims that are charged already. They pass holds, and leave the room that preemptions keep.
   */
  Optional<String> pick(List<Claim> set) {
    return pick(
        set,
        set,
        cluster.nodes(),
        node -> {
          Resources kept = cluster.held().keptAgainst(Holder.NOBODY, node);
          return kept.amounts().keySet().stream()
              .allMatch(
                  resource -> {
                    long arriving = arriving(set, node, resource);
                    return arriving == 0 || node.free(resource) - kept.get(resource) >= arriving;
                  });
        });
  }

  private long arriving(List<Claim> set, NodeState node, String resource) {
    return set.stream()
        .filter(
            claim ->
                !node.name().equals(claim.status().boundTo())
                    && cluster.classes().on(node.name(), resource).contains(claim.className()))
        .mapToLong(Claim::count)
        .sum();
  }

  /**
   * The best node that fits the set and is allowed.
   *
   * @param company the claims whose nodes are preferred
   */
  Optional<String> pick(
      List<Claim> set,
      List<Claim> company,
      Collection<NodeState> among,
      Predicate<NodeState> allowed) {
    Map<String, Long> unitsByClass = unitsByClass(set);
    List<ClassAccount> accounts =
        unitsByClass.keySet().stream()
            .map(cluster.classes()::account)
            .filter(Objects::nonNull)
            .toList();
    if (accounts.isEmpty() || accounts.size() < unitsByClass.size()) {
      return Optional.empty();
    }
    Predicate<String> fits =
        node -> fits(set, accounts, node) && allowed.test(requireNonNull(cluster.node(node)));
    Comparator<String> fullest =
        Comparator.comparingLong((String node) -> free(accounts, node)).thenComparing(node -> node);

    Map<String, Long> present = new HashMap<>();
    company.stream()
        .filter(claim -> claim.status().phase().bound())
        .forEach(claim -> Sums.add(present, requireNonNull(claim.status().node()), claim.count()));
    Comparator<String> mostPresent =
        Comparator.comparingLong(node -> -present.getOrDefault(node, 0L));
    boolean everywhere = among.size() == cluster.nodes().size();
    Stream<String> first =
        everywhere ? present.keySet().stream() : among.stream().map(NodeState::name);
    Optional<String> home = first.filter(fits).min(mostPresent.thenComparing(fullest));
    if (home.isPresent() || !everywhere) {
      return home;
    }
    ClassAccount any = accounts.get(0);
    Optional<String> best = Optional.empty();
    for (ClassAccount.Serving serving :
        any.withFree(unitsByClass.getOrDefault(any.spec().name(), 0L))) {
      // Free units only grow from here, so no later node can be fuller.
      if (best.isPresent()
          && (accounts.size() == 1 || serving.free() > free(accounts, best.get()))) {
        break;
      }
      if (fits.test(serving.node())
          && (best.isEmpty() || fullest.compare(serving.node(), best.get()) < 0)) {
        best = Optional.of(serving.node());
      }
    }
    return best;
  }

  /** Says that no node has room for a set, with the numbers. */
  String noRoom(List<Claim> set) {
    Map<String, Long> unitsByClass = unitsByClass(set);
    StringJoiner needs = new StringJoiner(" and ", "no node can hold ", "");
    unitsByClass.forEach(
        (name, units) -> {
          ClassAccount account = cluster.classes().account(name);
          String state =
              account == null
                  ? "which does not exist"
                  : "of which one node has at most " + account.maxFreePerNode() + " free";
          needs.add(
              "%d %s of class %s, %s".formatted(units, units == 1 ? "GPU" : "GPUs", name, state));
        });
    return needs.toString();
  }

  private static Map<String, Long> unitsByClass(List<Claim> set) {
    Map<String, Long> units = new TreeMap<>();
    set.forEach(claim -> Sums.add(units, claim.className(), claim.count()));
    return units;
  }

  private boolean fits(List<Claim> set, List<ClassAccount> accounts, String node) {
    for (ClassAccount account : accounts) {
      ClassAccount.Serving serving = account.on(node);
      long needed = 0;
      for (Claim claim : set) {
        needed +=
            claim.className().equals(account.spec().name())
                    && !node.equals(claim.status().boundTo())
                ? claim.count()
                : 0;
      }
      if (serving == null
          || serving.free() < needed
          || losses.lost(node, account.spec().resource())) {
        return false;
      }
    }
    return set.stream().noneMatch(claim -> claim.status().rejects(node));
  }

  private static long free(List<ClassAccount> accounts, String node) {
    return accounts.stream()
        .map(account -> account.on(node))
        .filter(Objects::nonNull)
        .mapToLong(ClassAccount.Serving::free)
        .sum();
  }
}
