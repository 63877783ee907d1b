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
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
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

  static PodRules podRules(Pod pod) {
    Affinity affinity = pod.getSpec().getAffinity();
    PodAffinity near = affinity == null ? null : affinity.getPodAffinity();
    return new PodRules(
        near == null
            ? List.of()
            : terms(near.getRequiredDuringSchedulingIgnoredDuringExecution(), pod),
        antiAffinity(pod),
        list(pod.getSpec().getTopologySpreadConstraints()).stream()
            .filter(constraint -> MinDomains.HARD.equals(constraint.getWhenUnsatisfiable()))
            .map(constraint -> spread(constraint, pod))
            .toList());
  }

  /** Of a placed pod's rules, only its anti-affinity still matters: it binds later pods too. */
  static PodRules lastingRules(Pod pod) {
    List<PodTerm> terms = antiAffinity(pod);
    return terms.isEmpty() ? PodRules.NONE : new PodRules(List.of(), terms, List.of());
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

  private static List<PodTerm> terms(@Nullable List<PodAffinityTerm> given, Pod pod) {
    List<PodTerm> terms = new ArrayList<>();
    for (PodAffinityTerm term : list(given)) {
      boolean ownNamespace =
          list(term.getNamespaces()).isEmpty() && term.getNamespaceSelector() == null;
      terms.add(
          new PodTerm(
              Selectors.of(term.getLabelSelector()),
              ownNamespace
                  ? Set.of(text(pod.getMetadata().getNamespace()))
                  : Set.copyOf(list(term.getNamespaces())),
              Selectors.of(term.getNamespaceSelector()),
              text(term.getTopologyKey())));
    }
    return List.copyOf(terms);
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
