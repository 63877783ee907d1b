package dev.berth.core.autoscaling;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.core.model.Digests;
import dev.berth.core.model.Requirement;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.cluster.NodeTerm;
import dev.berth.core.model.pod.NodeRules;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.planning.AutoscalingConfig;
import dev.berth.core.planning.Planners;
import dev.berth.core.planning.ScaleUpDemand;
import dev.berth.core.topology.PodSet;
import dev.berth.core.topology.TopologyGoal;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Works out the placeholders of one waiter, from its pods' constraints and a gang's topology. */
record Bundler(Planners planners, AutoscalingConfig config) {
  /** Cluster Autoscaler buys nothing for pods below this. */
  private static final int LEAST_PRIORITY = -10;

  private static final String TIED = "it is tied to named nodes";

  /** Why no placeholder can stand for a waiter. */
  Optional<String> obstacle(ScaleUpDemand waiter) {
    if (waiter.holder().priority() < LEAST_PRIORITY) {
      return Optional.of("its priority is below " + LEAST_PRIORITY);
    }
    for (ScaleUpDemand.Part part : waiter.parts()) {
      if (part.pods().stream().anyMatch(pod -> rulesForNewNodes(pod).isEmpty())) {
        return Optional.of(TIED);
      }
      TopologyGoal.Slices slices = part.set() == null ? null : part.set().goal().slices();
      for (int level : requiredLevels(part)) {
        if (level == hostLevel()) {
          if (!part.near().isEmpty() && needsOneHost(part)) {
            return Optional.of(TIED);
          }
        } else if (!config.levels().contains(key(level))
            || (slices != null && slices.exclusive() && slices.level() == level)) {
          return Optional.of(key(level));
        }
      }
    }
    return Optional.empty();
  }

  /** The label of the narrowest level, above the host, of which the waiter needs one domain. */
  Optional<String> level(ScaleUpDemand waiter) {
    return waiter.parts().stream()
        .flatMap(part -> domainLevel(part).stream())
        .max(Comparator.naturalOrder())
        .map(this::key);
  }

  /** For a waiter that has no {@link #obstacle}, with the classes of each of its parts. */
  List<Bundle> bundles(ScaleUp waiter, List<ClassChoice> classes) {
    List<Bundle> bundles = new ArrayList<>();
    Map<String, Bundle> byHost = new HashMap<>();
    for (int i = 0; i < classes.size(); i++) {
      ScaleUpDemand.Part part = waiter.demand.parts().get(i);
      List<Bundle> single = singles(waiter, part, classes.get(i));
      PodSet set = part.set();
      if (set == null || !requiredLevels(part).contains(hostLevel())) {
        bundles.addAll(SharedBundles.pack(single));
        continue;
      }
      int size = needsOneHost(part) ? single.size() : set.goal().roundedUp(1);
      for (int from = 0; from < single.size(); from += size) {
        String host =
            needsOneHost(part) ? requireNonNullElse(set.group(), set.name()) : i + "/" + from;
        for (Bundle each :
            SharedBundles.pack(single.subList(from, Math.min(single.size(), from + size)))) {
          Bundle first = byHost.putIfAbsent(host, each);
          if (first == null) {
            bundles.add(each);
          } else {
            first.host(each);
          }
        }
      }
    }
    return bundles;
  }

  private List<Bundle> singles(ScaleUp waiter, ScaleUpDemand.Part part, ClassChoice classes) {
    List<Requirement> domain = List.of();
    String together = "";
    Optional<Integer> level = domainLevel(part);
    if (level.isPresent() && !part.near().isEmpty()) {
      domain = List.of(Requirement.equal(key(level.get()), part.near().get(level.get())));
    } else if (level.isPresent()) {
      String key = level(waiter.demand).orElseThrow();
      domain = waiter.domainRequirements(key);
      together = waiter.domain.isEmpty() ? key : "";
    }
    String apart = apart(waiter.demand, part);
    List<Bundle> bundles = new ArrayList<>();
    for (PodFact pod : part.pods()) {
      NodeRules rules = classes.narrow(rulesForNewNodes(pod).orElseThrow()).requiring(domain);
      ClassSpec.Dra dra = pod.demand().share() == null ? null : classes.draForShares().orElse(null);
      bundles.add(
          new Bundle(
              waiter,
              pod,
              part.set() == null ? null : part.set().goal(),
              new Bundle.Constraints(rules, together, apart, dra),
              classes.gpuMib()));
    }
    return bundles;
  }

  /**
   * Pods that cannot share a host would otherwise get one node between them, and a gang would never
   * start.
   */
  private String apart(ScaleUpDemand waiter, ScaleUpDemand.Part part) {
    PodFact pod = part.pods().get(0);
    TopologyGoal.Slices slices = part.set() == null ? null : part.set().goal().slices();
    if (slices != null && slices.exclusive() && slices.level() == hostLevel()) {
      return Digests.sha256(waiter.subject().uid(), 16);
    }
    if (!pod.demand().hostPorts().isEmpty()) {
      return "port-" + pod.demand().hostPorts().get(0).port();
    }
    return pod.demand().podRules().antiAffinity().stream()
        .filter(term -> term.topologyKey().equals(NodeFact.HOSTNAME))
        .filter(
            term ->
                planners.cluster().neighbours().matches(term, pod.ref().namespace(), pod.labels()))
        .findFirst()
        .map(term -> Digests.sha256(pod.ref().namespace() + term.pods(), 16))
        .orElse("");
  }

  /**
   * A pod's rules and those of its volumes, without what they say about nodes by name. That cannot
   * hold for or against a new node, and Karpenter ignores a pod that has any. Nothing if no new
   * node could match.
   */
  private Optional<NodeRules> rulesForNewNodes(PodFact pod) {
    NodeRules rules = planners.cluster().volumes().narrowed(pod);
    List<NodeTerm> open =
        rules.affinity().stream()
            .filter(term -> !term.isEmpty() && term.labels().stream().noneMatch(Bundler::namesHost))
            .filter(
                term -> term.fields().stream().noneMatch(field -> field.operator().equals("In")))
            .map(
                term ->
                    new NodeTerm(
                        term.labels().stream()
                            .filter(each -> !each.key().equals(NodeFact.HOSTNAME))
                            .toList(),
                        List.of()))
            .toList();
    boolean tied =
        (open.isEmpty() && !rules.affinity().isEmpty())
            || rules.selector().requirements().stream().anyMatch(Bundler::namesHost)
            || pod.demand().devices().claims().stream().anyMatch(claim -> claim.tie() != null);
    return tied
        ? Optional.empty()
        : Optional.of(
            new NodeRules(
                rules.selector(),
                open.stream().anyMatch(NodeTerm::isEmpty) ? List.of() : open,
                rules.tolerations()));
  }

  private static boolean namesHost(Requirement requirement) {
    return requirement.key().equals(NodeFact.HOSTNAME) && requirement.operator().equals("In");
  }

  private boolean needsOneHost(ScaleUpDemand.Part part) {
    TopologyGoal goal = requireNonNull(part.set()).goal();
    return goal.mode() == TopologyGoal.Mode.REQUIRED && goal.level() == hostLevel();
  }

  private Optional<Integer> domainLevel(ScaleUpDemand.Part part) {
    return requiredLevels(part).stream()
        .filter(level -> level != hostLevel())
        .max(Comparator.naturalOrder());
  }

  /** That of the set, and that of its slices. */
  private static List<Integer> requiredLevels(ScaleUpDemand.Part part) {
    List<Integer> levels = new ArrayList<>();
    TopologyGoal goal = part.set() == null ? null : part.set().goal();
    if (goal != null && goal.mode() == TopologyGoal.Mode.REQUIRED) {
      levels.add(goal.level());
    }
    if (goal != null && goal.slices() != null) {
      levels.add(goal.slices().level());
    }
    return levels;
  }

  private String key(int level) {
    return planners.topology().levels().get(level);
  }

  private int hostLevel() {
    return planners.topology().levels().size() - 1;
  }
}
