package dev.berth.core.ledger;

import dev.berth.core.model.cluster.BudgetSpec;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/**
 * Why a readable budget probably does not limit what it is meant to. The reason is that of its
 * {@code Suspect} condition.
 */
public record BudgetSuspicion(String reason, String message) {
  /**
   * The first that applies.
   *
   * @param applies whether it has a namespace, or is the parent of another budget
   */
  public static Optional<BudgetSuspicion> of(
      BudgetSpec budget, Set<String> classes, Set<String> gpuResources, boolean applies) {
    Stream<Limits.Limit> guarantees =
        new Entitlement(budget)
            .guarantee().entrySet().stream()
                .map(pool -> new Limits.Limit(pool.getKey(), pool.getKey(), pool.getValue()));
    List<Limits.Limit> limits = new Limits(budget.limits()).all();
    for (Limits.Limit limit : Stream.concat(limits.stream(), guarantees).toList()) {
      String verb = limits.contains(limit) ? "limits" : "guarantees";
      String counter = limit.counter();
      if (counter.startsWith(Limits.CLASS_PREFIX)) {
        if (!classes.contains(counter.substring(Limits.CLASS_PREFIX.length()))) {
          return Optional.of(
              new BudgetSuspicion(
                  "UnknownClass",
                  "the key " + limit.key() + " names no GPUClass, so it " + verb + " nothing"));
        }
      } else if (counter.contains("/") && !gpuResources.contains(counter)) {
        return Optional.of(
            new BudgetSuspicion(
                "UnknownResource",
                "the key %s %s nothing, since Berth places only %s"
                    .formatted(limit.key(), verb, String.join(", ", new TreeSet<>(gpuResources)))));
      }
    }
    return applies
        ? Optional.empty()
        : Optional.of(
            new BudgetSuspicion(
                "NoNamespace",
                "there is no namespace "
                    + budget.name()
                    + ", and no budget has this one as its parent, so it limits nothing"));
  }
}
