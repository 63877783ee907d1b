package dev.berth.core.placement;

import static java.util.Objects.requireNonNull;

import dev.berth.core.facts.PodFact;
import dev.berth.core.fit.Cluster;
import dev.berth.core.fit.Neighbours;
import dev.berth.core.insight.Use;
import dev.berth.core.ledger.Ledger;
import dev.berth.core.ledger.SharedGpu;
import dev.berth.core.ledger.Usage;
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
final class VictimSearch {
  private final Ledger ledger;
  private final Inventory inventory;
  private final Neighbours neighbours;

  /** The pods that are set aside, as affinity rules saw them. */
  private final Map<String, Neighbours.@Nullable Resident> residents = new HashMap<>();

  /** The holdings of the reservation pods that are set aside, by group. */
  private final Map<String, Usage> reservations = new HashMap<>();

  VictimSearch(Cluster cluster, Inventory inventory) {
    ledger = cluster.ledger();
    neighbours = cluster.neighbours();
    this.inventory = inventory;
  }

  /**
   * Nothing if it would not fit even on the empty nodes. No part of the result could be left out.
   */
  Optional<List<Inventory.Tenancy>> least(Collection<String> nodes, BooleanSupplier fits) {
    List<Inventory.Tenancy> all =
        nodes.stream()
            .flatMap(node -> inventory.on(node).stream())
            // What is dearest to lose is put back first.
            .sorted(
                Comparator.comparing(
                        (Inventory.Tenancy each) -> !each.uses().get(0).kind().equals(Use.CLAIM))
                    .thenComparing(each -> each.milli() > 0)
                    .thenComparingLong(each -> -each.milli())
                    .thenComparing(each -> each.uses().get(0), Use.BY_NAME))
            .toList();
    all.forEach(this::lift);
    boolean possible = fits.getAsBoolean();
    List<Inventory.Tenancy> leaving = new ArrayList<>();
    for (Inventory.Tenancy tenancy : all) {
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
  private void lift(Inventory.Tenancy tenancy) {
    ledger.hold(tenancy.holder(), null);
    residents.put(tenancy.holder(), neighbours.get(tenancy.holder()));
    neighbours.put(tenancy.holder(), null);
    for (Use use : tenancy.uses()) {
      PodFact pod = inventory.reservation(use.group());
      SharedGpu group = ledger.group(use.node(), use.group());
      Usage usage = pod == null ? null : ledger.usage(pod.uid());
      if (pod != null && usage != null && group != null && !group.hasSharers()) {
        reservations.put(use.group(), usage);
        ledger.hold(pod.uid(), null);
      }
    }
  }

  private void putBack(Inventory.Tenancy tenancy) {
    for (Use use : tenancy.uses()) {
      Usage usage = reservations.remove(use.group());
      if (usage != null) {
        ledger.hold(requireNonNull(inventory.reservation(use.group())).uid(), usage);
      }
    }
    ledger.hold(tenancy.holder(), tenancy.usage());
    neighbours.put(tenancy.holder(), residents.remove(tenancy.holder()));
  }
}
