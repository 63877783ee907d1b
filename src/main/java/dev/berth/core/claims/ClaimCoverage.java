package dev.berth.core.claims;

import dev.berth.core.ledger.Ledger;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Resources;
import dev.berth.core.model.Sums;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Counts a claim and the pods that use it once. The ledger has the claim whole, and of the pods
 * only what exceeds it. All of a user's pods together use up what its claims cover.
 */
final class ClaimCoverage {
  private final Ledger ledger;
  private final Function<String, List<ClaimUsage>> claimsOf;

  /** User, then pod, to all that the pod would use without claims. */
  private final Map<String, Map<String, Usage>> pods = new HashMap<>();

  ClaimCoverage(Ledger ledger, Function<String, List<ClaimUsage>> claimsOf) {
    this.ledger = ledger;
    this.claimsOf = claimsOf;
  }

  /** Sets what one of a user's pods uses before its claims are taken off; null for nothing. */
  void set(String user, String pod, @Nullable Usage gross) {
    Map<String, Usage> own = pods.computeIfAbsent(user, unused -> new TreeMap<>());
    if (gross == null) {
      own.remove(pod);
      ledger.replace(pod, null);
    } else {
      own.put(pod, gross);
    }
    if (own.isEmpty()) {
      pods.remove(user);
    }
    spend(user);
  }

  /** All that a user's pods use, before its claims are taken off. */
  Collection<Usage> usages(String user) {
    return Collections.unmodifiableCollection(pods.getOrDefault(user, Map.of()).values());
  }

  /**
   * What is left of some charges once a cover, in thousandths of a unit by resource, is spent on
   * them.
   */
  static List<Charge> uncovered(List<Charge> charges, Map<String, Long> cover) {
    List<Charge> loose = new ArrayList<>();
    for (Charge charge : charges) {
      long covered = take(cover, charge.resource(), charge.units());
      if (covered < charge.units()) {
        loose.add(charge.less(covered));
      }
    }
    return List.copyOf(loose);
  }

  /** What is left of some requests once a cover, in units by resource, is spent on them. */
  static Resources uncovered(Resources requests, Map<String, Long> cover) {
    Resources loose = requests;
    for (String resource : List.copyOf(cover.keySet())) {
      loose =
          loose.with(
              resource, requests.get(resource) - take(cover, resource, requests.get(resource)));
    }
    return loose;
  }

  void spend(String user) {
    Map<String, Usage> own = pods.get(user);
    if (own == null) {
      return;
    }
    Map<String, Long> forBudgets = new HashMap<>();
    Map<String, Map<String, Long>> onNodes = new HashMap<>();
    for (ClaimUsage claim : claimsOf.apply(user)) {
      String resource = claim.resource();
      if (resource != null) {
        Sums.add(forBudgets, resource, claim.charged() ? claim.charge().units() : 0);
        claim.nodes().forEach(node -> Sums.add(onNodes, node, resource, claim.count()));
      }
    }
    own.forEach(
        (pod, gross) ->
            ledger.put(
                gross.with(
                    uncovered(gross.resources(), onNodes.getOrDefault(gross.node(), Map.of())),
                    uncovered(gross.charges(), forBudgets))));
  }

  private static long take(Map<String, Long> cover, String resource, long wanted) {
    long taken = Math.min(wanted, cover.getOrDefault(resource, 0L));
    Sums.add(cover, resource, -taken);
    return taken;
  }
}
