package dev.berth.core.pods;

import dev.berth.core.filter.Cluster;
import dev.berth.core.ledger.Changes;
import dev.berth.core.ledger.Quota;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Sums;
import dev.berth.core.model.gang.OwnerFact;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Follows the pods of each Deployment and StatefulSet, and says which of them a rolling update is
 * about to end.
 */
public final class Rollouts {
  private static final Comparator<Usage> CHEAPEST =
      Comparator.comparingLong((Usage usage) -> Charge.milli(usage.charges()))
          .thenComparing(Usage::id);

  private final Cluster cluster;
  private final Owners owners;
  private final Successors successors;
  private final Map<Owners.Name, Replicas> byOwner = new HashMap<>();
  private final Map<PodState, Replicas> byPod = new HashMap<>();
  private final Set<Replicas> changed = new LinkedHashSet<>();

  /** The Deployments that have pods of several templates, and more than they want. */
  private final Set<Replicas> surging = new LinkedHashSet<>();

  Rollouts(Cluster cluster, Owners owners, Successors successors) {
    this.cluster = cluster;
    this.owners = owners;
    this.successors = successors;
  }

  /** Takes in a pod's new state, once the ledger has this entry for it. */
  void podChanged(PodState pod, @Nullable Usage usage) {
    Replicas before = byPod.remove(pod);
    Usage had = before == null ? null : before.charged.remove(pod);
    boolean charged =
        usage != null
            && !usage.charges().isEmpty()
            && (pod.assumed() != null || pod.fact.scheduling().pin() != null);
    if (before != null) {
      before.waiting.remove(pod);
      changed.add(before);
      if (had != null
          && !charged
          && !pod.preempted
          && !pod.victim
          && (!pod.fact.scheduling().gated() || pod.successorUntil != null)) {
        successors.keep(
            before, had, usage == null, pod.fact.scheduling().gated() ? pod.successorUntil : null);
        pod.successorUntil = null;
      }
    }
    Owners.Name name =
        charged || (pod.active() && pod.fact.awaitsRelease())
            ? Replicas.ownerOf(pod.decidedOn())
            : null;
    if (name != null) {
      Replicas own = byOwner.computeIfAbsent(name, Replicas::new);
      if (usage != null && charged) {
        own.charged.put(pod, usage);
      } else {
        own.waiting.add(pod);
      }
      byPod.put(pod, own);
      changed.add(own);
    }
  }

  void ownerChanged(OwnerFact owner) {
    Stream.ofNullable(byOwner.get(Owners.Name.of(owner))).forEach(changed::add);
  }

  @Nullable Replicas of(PodState pod) {
    return byPod.get(pod);
  }

  /**
   * Gives up what is kept for pods that will not come. Returns one waiting pod of each template
   * whose rights may have changed.
   */
  List<PodState> catchUp() {
    changed.addAll(successors.expire());
    List<PodState> affected = new ArrayList<>();
    for (Replicas own : Sums.take(changed)) {
      if (!own.kept.isEmpty()) {
        long missing = missing(own);
        while (own.kept.size() > Math.max(0, missing)) {
          successors.drop(own.kept.get(0));
        }
      }
      boolean surges =
          excess(own) > 0
              && own.charged.keySet().stream().map(Rollouts::template).distinct().limit(2).count()
                  > 1;
      if (surges ? surging.add(own) : surging.remove(own)) {
        cluster.changes().changed(Changes.Topic.BUDGETS);
      }
      boolean privileged =
          !own.kept.isEmpty()
              || (excess(own) >= 0
                  && own.waiting.stream().anyMatch(pod -> !replacedBy(pod).isEmpty()));
      if (privileged || own.privileged) {
        Set<String> templates = new HashSet<>();
        own.waiting.stream()
            .sorted(PodState.OLDEST_FIRST)
            .filter(pod -> templates.add(template(pod)))
            .forEach(affected::add);
      }
      own.privileged = privileged;
      if (own.isEmpty()) {
        byOwner.remove(own.name);
      }
    }
    return affected;
  }

  /**
   * The old pods that must end to make up for a waiting pod and the other extra ones. None unless
   * it is an extra pod of a rollout.
   */
  List<Usage> replacedBy(PodState pod) {
    Replicas own = byPod.get(pod);
    if (own == null || excess(own) < 0) {
      return List.of();
    }
    return own.charged.entrySet().stream()
        .filter(other -> !template(other.getKey()).equals(template(pod)))
        .map(Map.Entry::getValue)
        .sorted(CHEAPEST)
        .limit(excess(own) + 1L)
        .toList();
  }

  /** Whether what a pod frees will be kept for its successor. */
  public boolean hasSuccessor(PodState pod) {
    Replicas own = byPod.get(pod);
    return own != null && !pod.preempted && successors.keeps() && missing(own) > own.kept.size();
  }

  private long missing(Replicas own) {
    return owners.replicas(own.name)
        - own.charged.keySet().stream().filter(pod -> !pod.fact.terminating()).count();
  }

  /** The Deployment whose rollout a waiting pod is an extra pod of. */
  public Optional<String> rolloutOf(PodState pod) {
    return Optional.ofNullable(byPod.get(pod))
        .filter(own -> !replacedBy(pod).isEmpty())
        .map(own -> own.name.key().name());
  }

  /** Whether the charge of the pod before it is kept for a waiting pod. */
  public boolean isPaidFor(PodState pod) {
    Replicas own = byPod.get(pod);
    return own != null && !own.kept.isEmpty();
  }

  /** A waiting pod's budgets, with their surge if it is an extra pod of a rollout. */
  public Quota quotaOf(PodState pod) {
    Quota quota = cluster.quota(pod.fact.holder());
    return replacedBy(pod).isEmpty() ? quota : quota.surging(leaving(pod));
  }

  /** The most surge that a budget could give this pod, in thousandths of a GPU. */
  public long givenBack(PodState pod, String budget) {
    return Charge.milli(leaving(pod).getOrDefault(budget, List.of()));
  }

  /** By budget, the least that rollouts will give back if this pod is released too. */
  Map<String, List<Charge>> leaving(PodState pod) {
    Map<String, List<Charge>> byBudget = new HashMap<>();
    List<Usage> replaced = replacedBy(pod);
    Stream<Usage> others =
        surging.stream()
            .filter(each -> replaced.isEmpty() || !each.equals(byPod.get(pod)))
            .flatMap(
                each ->
                    each.charged.values().stream()
                        .sorted(CHEAPEST)
                        .limit(Math.max(0, excess(each))));
    Stream.concat(replaced.stream(), others)
        .forEach(
            usage ->
                cluster
                    .budgets()
                    .chain(usage.holder().tenant())
                    .budgets()
                    .forEach(
                        budget ->
                            byBudget
                                .computeIfAbsent(budget.spec().name(), name -> new ArrayList<>())
                                .addAll(usage.charges())));
    return byBudget;
  }

  /** Negative for an owner that is not a Deployment, or wants no pods. */
  private int excess(Replicas own) {
    int wanted = own.name.kind().equals(Owners.DEPLOYMENT) ? owners.replicas(own.name) : 0;
    return wanted == 0 ? -1 : own.charged.size() - wanted;
  }

  private static String template(PodState pod) {
    return pod.decidedOn().labels().getOrDefault(Owners.TEMPLATE_HASH, "");
  }
}
