package dev.berth.core.placement;

import static java.util.Objects.requireNonNull;

import dev.berth.core.facts.PodFact;
import dev.berth.core.fit.Cluster;
import dev.berth.core.fit.Neighbours;
import dev.berth.core.insight.Use;
import dev.berth.core.ledger.Group;
import dev.berth.core.ledger.Holding;
import dev.berth.core.ledger.Ledger;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Finds the least that must leave some nodes for a waiter to fit. It tries that out on a survey.
 */
final class Relief {
  private final Ledger ledger;
  private final Census census;
  private final Neighbours neighbours;

  /** The pods that are set aside, as affinity rules saw them. */
  private final Map<String, Neighbours.@Nullable Resident> residents = new HashMap<>();

  /** The holdings of the reservation pods that are set aside, by group. */
  private final Map<String, Holding> reservations = new HashMap<>();

  Relief(Cluster cluster, Census census) {
    ledger = cluster.ledger();
    neighbours = cluster.neighbours();
    this.census = census;
  }

  /**
   * Nothing if it would not fit even on the empty nodes. No part of the result could be left out.
   */
  Optional<List<Census.Tenancy>> least(Collection<String> nodes, BooleanSupplier fits) {
    List<Census.Tenancy> all =
        nodes.stream()
            .flatMap(node -> census.on(node).stream())
            // What is dearest to lose is put back first.
            .sorted(
                Comparator.comparing(
                        (Census.Tenancy each) -> !each.uses().get(0).kind().equals(Use.CLAIM))
                    .thenComparing(each -> each.milli() > 0)
                    .thenComparingLong(each -> -each.milli())
                    .thenComparing(each -> each.uses().get(0), Use.BY_NAME))
            .toList();
    all.forEach(this::lift);
    boolean possible = fits.getAsBoolean();
    List<Census.Tenancy> leaving = new ArrayList<>();
    for (Census.Tenancy tenancy : all) {
      putBack(tenancy);
      if (possible && !fits.getAsBoolean()) {
        lift(tenancy);
        leaving.add(tenancy);
      }
    }
    leaving.forEach(this::putBack);
    return possible ? Optional.of(leaving) : Optional.empty();
  }

  /** A reservation pod goes with its last sharer. */
  private void lift(Census.Tenancy tenancy) {
    ledger.hold(tenancy.holder(), null);
    residents.put(tenancy.holder(), neighbours.get(tenancy.holder()));
    neighbours.put(tenancy.holder(), null);
    for (Use use : tenancy.uses()) {
      PodFact pod = census.reservation(use.group());
      Group group = ledger.group(use.node(), use.group());
      Holding holding = pod == null ? null : ledger.holding(pod.uid());
      if (pod != null && holding != null && group != null && !group.hasSharers()) {
        reservations.put(use.group(), holding);
        ledger.hold(pod.uid(), null);
      }
    }
  }

  private void putBack(Census.Tenancy tenancy) {
    for (Use use : tenancy.uses()) {
      Holding holding = reservations.remove(use.group());
      if (holding != null) {
        ledger.hold(requireNonNull(census.reservation(use.group())).uid(), holding);
      }
    }
    ledger.hold(tenancy.holder(), tenancy.holding());
    neighbours.put(tenancy.holder(), residents.remove(tenancy.holder()));
  }
}
