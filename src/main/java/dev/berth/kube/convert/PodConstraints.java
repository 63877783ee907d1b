package dev.berth.kube.convert;

import static dev.berth.kube.json.Fields.list;
import static dev.berth.kube.json.Fields.map;
import static dev.berth.kube.json.Fields.text;
import static java.util.Objects.requireNonNullElse;

import dev.berth.api.Names;
import dev.berth.core.model.Requirement;
import dev.berth.core.model.Selector;
import dev.berth.core.model.cluster.NodeTerm;
import dev.berth.core.model.cluster.Toleration;
import dev.berth.core.model.pod.NodeRules;
import dev.berth.core.model.pod.PodRules;
import dev.berth.core.model.pod.PodTerm;
import dev.berth.core.model.pod.Preferences;
import dev.berth.core.model.pod.Preferences.Weighted;
import dev.berth.core.model.pod.Spread;
import io.fabric8.kubernetes.api.model.Affinity;
import io.fabric8.kubernetes.api.model.NodeAffinity;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodAffinity;
import io.fabric8.kubernetes.api.model.PodAffinityTerm;
import io.fabric8.kubernetes.api.model.PodAntiAffinity;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.TopologySpreadConstraint;
import io.fabric8.kubernetes.api.model.Volume;
import io.fabric8.kubernetes.api.model.WeightedPodAffinityTerm;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads the rules that a pod's spec has about nodes, other pods and volumes. */
public final class PodConstraints {
  private PodConstraints() {}

  /** The pod's own rules, without Berth's pin if it has one. */
  public static NodeRules nodeRules(PodSpec spec, @Nullable String pin) {
    NodeAffinity affinity =
        spec.getAffinity() == null ? null : spec.getAffinity().getNodeAffinity();
    List<NodeTerm> terms =
        Selectors.terms(
            affinity == null ? null : affinity.getRequiredDuringSchedulingIgnoredDuringExecution());
    return new NodeRules(
        Selectors.ofLabels(spec.getNodeSelector()),
        pin == null ? terms : NodeTerm.unpinned(terms, pin),
        list(spec.getTolerations()).stream()
            .map(
                t ->
                    new Toleration(
                        text(t.getKey()),
                        text(t.getOperator()),
                        text(t.getValue()),
                        text(t.getEffect()),
                        t.getTolerationSeconds()))
            .toList());
  }

  /**
   * Of a released pod's rules, the pools that it allows still count towards its namespace's demand.
   */
  static NodeRules lastingNodeRules(PodSpec spec, String pin) {
    NodeRules rules = nodeRules(spec, pin);
    NodeRules lasting = new NodeRules(rules.selector(), rules.affinity(), List.of());
    return lasting.equals(NodeRules.NONE) ? NodeRules.NONE : lasting;
  }

  static PodRules podRules(Pod pod) {
    Affinity affinity = pod.getSpec().getAffinity();
    PodAffinity near = affinity == null ? null : affinity.getPodAffinity();
    return new PodRules(
        near == null
            ? List.of()
            : terms(near.getRequiredDuringSchedulingIgnoredDuringExecution(), pod),
        antiAffinity(pod),
        spread(pod, true),
        preferences(pod));
  }

  /** Of a placed pod's rules, only its anti-affinity still matters: it binds later pods too. */
  static PodRules lastingRules(Pod pod) {
    List<PodTerm> terms = antiAffinity(pod);
    return terms.isEmpty()
        ? PodRules.NONE
        : new PodRules(List.of(), terms, List.of(), Preferences.NONE);
  }

  static List<String> volumeClaims(Pod pod) {
    List<String> claims = new ArrayList<>();
    for (Volume volume : list(pod.getSpec().getVolumes())) {
      if (volume.getPersistentVolumeClaim() != null) {
        claims.add(text(volume.getPersistentVolumeClaim().getClaimName()));
      } else if (volume.getEphemeral() != null) {
        claims.add(pod.getMetadata().getName() + "-" + volume.getName());
      }
    }
    return List.copyOf(claims);
  }

  private static List<PodTerm> antiAffinity(Pod pod) {
    Affinity affinity = pod.getSpec().getAffinity();
    PodAntiAffinity apart = affinity == null ? null : affinity.getPodAntiAffinity();
    return apart == null
        ? List.of()
        : terms(apart.getRequiredDuringSchedulingIgnoredDuringExecution(), pod);
  }

  private static Preferences preferences(Pod pod) {
    Affinity affinity = requireNonNullElse(pod.getSpec().getAffinity(), new Affinity());
    NodeAffinity toNodes = requireNonNullElse(affinity.getNodeAffinity(), new NodeAffinity());
    PodAffinity near = requireNonNullElse(affinity.getPodAffinity(), new PodAffinity());
    PodAntiAffinity apart =
        requireNonNullElse(affinity.getPodAntiAffinity(), new PodAntiAffinity());
    List<Weighted<NodeTerm>> nodes =
        list(toNodes.getPreferredDuringSchedulingIgnoredDuringExecution()).stream()
            .filter(each -> each.getPreference() != null)
            .map(
                each ->
                    new Weighted<>(
                        Selectors.term(each.getPreference()),
                        requireNonNullElse(each.getWeight(), 0)))
            .toList();
    List<Weighted<PodTerm>> pods =
        Stream.concat(
                weighted(near.getPreferredDuringSchedulingIgnoredDuringExecution(), 1, pod),
                weighted(apart.getPreferredDuringSchedulingIgnoredDuringExecution(), -1, pod))
            .toList();
    Preferences preferences = new Preferences(nodes, pods, spread(pod, false));
    return preferences.equals(Preferences.NONE) ? Preferences.NONE : preferences;
  }

  private static Stream<Weighted<PodTerm>> weighted(
      @Nullable List<WeightedPodAffinityTerm> given, int sign, Pod pod) {
    return list(given).stream()
        .filter(each -> each.getPodAffinityTerm() != null)
        .map(
            each ->
                new Weighted<>(
                    term(each.getPodAffinityTerm(), pod),
                    sign * requireNonNullElse(each.getWeight(), 0)));
  }

  private static List<PodTerm> terms(@Nullable List<PodAffinityTerm> given, Pod pod) {
    return list(given).stream().map(term -> term(term, pod)).toList();
  }

  private static PodTerm term(PodAffinityTerm term, Pod pod) {
    boolean ownNamespace =
        list(term.getNamespaces()).isEmpty() && term.getNamespaceSelector() == null;
    // The API server adds these to a pod's selector, but not to a template's.
    List<Requirement> requirements =
        new ArrayList<>(Selectors.of(term.getLabelSelector()).requirements());
    for (String operator : List.of("In", "NotIn")) {
      for (String key :
          list(operator.equals("In") ? term.getMatchLabelKeys() : term.getMismatchLabelKeys())) {
        String value = map(pod.getMetadata().getLabels()).get(key);
        if (value != null && requirements.stream().noneMatch(each -> each.key().equals(key))) {
          requirements.add(new Requirement(key, operator, List.of(value)));
        }
      }
    }
    return new PodTerm(
        new Selector(List.copyOf(requirements)),
        ownNamespace
            ? Set.of(text(pod.getMetadata().getNamespace()))
            : Set.copyOf(list(term.getNamespaces())),
        Selectors.of(term.getNamespaceSelector()),
        text(term.getTopologyKey()));
  }

  private static List<Spread> spread(Pod pod, boolean hard) {
    return list(pod.getSpec().getTopologySpreadConstraints()).stream()
        .filter(constraint -> MinDomains.HARD.equals(constraint.getWhenUnsatisfiable()) == hard)
        .map(constraint -> spread(constraint, pod))
        .toList();
  }

  private static Spread spread(TopologySpreadConstraint constraint, Pod pod) {
    // Before Kubernetes 1.34, the API server leaves matchLabelKeys to the scheduler.
    Set<Requirement> requirements =
        new LinkedHashSet<>(Selectors.of(constraint.getLabelSelector()).requirements());
    for (String key : list(constraint.getMatchLabelKeys())) {
      String value = map(pod.getMetadata().getLabels()).get(key);
      if (value != null) {
        requirements.add(Requirement.equal(key, value));
      }
    }
    String key = text(constraint.getTopologyKey());
    int moved =
        MinDomains.read(map(pod.getMetadata().getAnnotations()).get(Names.MIN_DOMAINS))
            .getOrDefault(key, 1);
    return new Spread(
        new Selector(List.copyOf(requirements)),
        key,
        requireNonNullElse(constraint.getMaxSkew(), 1),
        requireNonNullElse(constraint.getMinDomains(), moved),
        !"Ignore".equals(constraint.getNodeAffinityPolicy()),
        "Honor".equals(constraint.getNodeTaintsPolicy()));
  }
}
