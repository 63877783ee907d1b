package dev.berth.core.report;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.ledger.Ledger;
import dev.berth.core.model.preemption.PreemptionRecord;
import java.time.temporal.ChronoUnit;
import java.util.stream.Stream;

/**
 * A pod that is evicted for a waiter, or is to be.
 *
 * @param gang the gang that it goes with; else empty
 * @param tier empty if its namespace takes no part in fair sharing
 * @param waiter such as "pod team/train-0"
 * @param phase Planned or Evicting
 */
public record Eviction(
    String namespace,
    String name,
    String node,
    String gang,
    String tier,
    String cause,
    String waiter,
    String phase,
    String notBefore) {
  public static Stream<Eviction> of(PreemptionRecord record, Ledger ledger) {
    String waiter = record.waiter().kind().noun() + " " + record.waiter();
    return record.victims().stream()
        .flatMap(
            victim ->
                victim.pods().stream()
                    .flatMap(
                        pod ->
                            Stream.ofNullable(ledger.usage(pod.uid()))
                                .map(
                                    usage ->
                                        new Eviction(
                                            pod.namespace(),
                                            pod.name(),
                                            requireNonNullElse(usage.node(), ""),
                                            victim.isGang() ? victim.unit().name() : "",
                                            victim.tier().label(),
                                            victim.cause().label(),
                                            waiter,
                                            record.phase(),
                                            record
                                                .notBefore()
                                                .plusMillis(999)
                                                .truncatedTo(ChronoUnit.SECONDS)
                                                .toString()))));
  }
}
