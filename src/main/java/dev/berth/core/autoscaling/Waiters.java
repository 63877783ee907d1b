package dev.berth.core.autoscaling;

import dev.berth.core.claims.Claim;
import dev.berth.core.claims.ClaimLifecycle;
import dev.berth.core.commands.Conditions;
import dev.berth.core.commands.ScaleUpNote;
import dev.berth.core.filter.Cluster;
import dev.berth.core.gangs.GangLifecycle;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Ref;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.planning.ScaleUpDemand;
import dev.berth.core.pods.PodState;
import dev.berth.core.pods.Pods;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds all that waits for something that a new node could give. */
record Waiters(
    Cluster cluster, Pods pods, ClaimLifecycle claims, GangLifecycle gangs, Conditions conditions) {
  List<ScaleUpDemand> inServingOrder() {
    Map<String, ScaleUpDemand> bySubject = new HashMap<>();
    Stream.concat(
            gangs.scaleUps().all(),
            conditions
                .waiting()
                .filter(uid -> ScaleUpNote.isForRoom(conditions.plain(uid)))
                .flatMap(uid -> of(uid).stream()))
        .forEach(waiter -> bySubject.putIfAbsent(waiter.subject().uid(), waiter));
    return bySubject.values().stream()
        .sorted(
            Comparator.comparing(ScaleUpDemand::holder, cluster.fairness().order())
                .thenComparing(waiter -> waiter.subject().key()))
        .toList();
  }

  /** Grows whenever they may have changed with no change to the ledger. */
  long revision() {
    return conditions.revision() + claims.revision() + gangs.scaleUps().revision();
  }

  /** What a waiter says about its scale-up. A gang may have no pod that waits. */
  @Nullable ScaleUpNote note(ScaleUpDemand waiter) {
    Ref subject = waiter.subject();
    return subject.kind() == ObjectKind.GANG
        ? gangs.scaleUps().note(subject.key())
        : conditions.note(subject.uid());
  }

  /** The nodes with a claim, a slot or a hold. */
  Set<String> keptNodes() {
    return Stream.of(claims.scaleUps().nodes(), gangs.scaleUps().nodes(), cluster.held().nodes())
        .flatMap(nodes -> nodes)
        .collect(Collectors.toSet());
  }

  private Optional<ScaleUpDemand> of(String uid) {
    Claim claim = claims.cache().get(uid);
    if (claim != null) {
      return claims.scaleUps().ofClaim(claim);
    }
    PodState pod = pods.get(uid);
    if (pod == null
        || progress(pod) != ScaleUpDemand.Progress.WAITING
        || !pod.fact().scheduling().isNative()
        || gangs.cache().releases(pod)) {
      return Optional.empty();
    }
    PodFact fact = pod.fact();
    return claims.hasClaims(fact)
        ? claims.scaleUps().ofPod(pod)
        : Optional.of(
            new ScaleUpDemand(
                fact.ref(),
                fact.holder(),
                pods.rollouts().quotaOf(pod),
                List.of(uid),
                List.of(
                    ScaleUpDemand.Part.of(
                        fact, pods.rollouts().isPaidFor(pod) ? null : fact.demand())),
                List.of(),
                () -> progress(pod)));
  }

  private static ScaleUpDemand.Progress progress(PodState pod) {
    if (!pod.active() || !pod.fact().awaitsRelease()) {
      return ScaleUpDemand.Progress.DONE;
    }
    return pod.assumed() == null ? ScaleUpDemand.Progress.WAITING : ScaleUpDemand.Progress.STARTING;
  }
}
