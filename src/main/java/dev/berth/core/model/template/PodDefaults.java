package dev.berth.core.model.template;

import dev.berth.core.model.Change;
import dev.berth.core.model.Requirement;
import dev.berth.core.model.Resources;
import dev.berth.core.model.Selector;
import dev.berth.core.model.cluster.Toleration;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.NodeRules;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Works out what admission will make of a template. */
public final class PodDefaults {
  private final Map<String, Map<String, LimitRangeFact>> limitRanges = new HashMap<>();
  private final Map<String, RuntimeClassFact> runtimeClasses = new HashMap<>();

  public void apply(Change change) {
    if (change.fact() instanceof LimitRangeFact range) {
      Map<String, LimitRangeFact> own =
          limitRanges.computeIfAbsent(range.key().namespace(), unused -> new TreeMap<>());
      change.applyTo(own, range.key().name(), range);
      limitRanges.remove(range.key().namespace(), Map.of());
    } else if (change.fact() instanceof RuntimeClassFact runtime) {
      change.applyTo(runtimeClasses, runtime.name(), runtime);
    }
  }

  /** With what the namespace's LimitRanges and its RuntimeClass add. */
  public Demand of(PodTemplate template) {
    Demand demand = template.pod().demand();
    Map<String, Long> defaults = new HashMap<>();
    limitRanges
        .getOrDefault(template.pod().ref().namespace(), Map.of())
        .values()
        .forEach(range -> range.defaults().amounts().forEach(defaults::putIfAbsent));
    defaults.replaceAll(
        (resource, amount) ->
            amount
                * template.declared().stream().filter(names -> !names.contains(resource)).count());
    demand = demand.requesting(demand.requests().plus(new Resources(defaults)));
    RuntimeClassFact runtime = runtimeClasses.get(template.runtimeClass());
    return runtime == null
        ? demand
        : plus(demand, runtime.overhead(), runtime.nodes().requirements(), runtime.tolerations());
  }

  /**
   * The same, with what other admission steps have added to another pod of the workload, such as a
   * sidecar.
   *
   * @param sibling a gated pod
   * @param itsTemplate the template of that pod
   */
  public Demand like(PodTemplate template, Demand sibling, PodTemplate itsTemplate) {
    Demand expected = of(itsTemplate);
    Resources added = sibling.requests().minus(expected.requests());
    NodeRules rules = sibling.nodeRules();
    Demand own = of(template);
    // GKE and EKS let a pod tolerate the taint of each device that it requests. Only a pod that has
    // such a device shows whether this cluster does.
    Stream<Toleration> ofDevices =
        own.requests().devices().amounts().keySet().stream()
            .sorted()
            .map(Toleration::ofDevice)
            .filter(
                each ->
                    sibling.requests().get(each.key()) == 0 || rules.tolerations().contains(each));
    Stream<Toleration> ofAll =
        rules.tolerations().stream()
            .filter(
                each ->
                    !expected.nodeRules().tolerations().contains(each)
                        && sibling.requests().get(each.key()) == 0
                        && !each.equals(Toleration.OF_GPU_TAINT));
    return plus(
        own,
        added.minus(added.devices()),
        rules.selector().requirements().stream()
            .filter(each -> !expected.nodeRules().selector().requirements().contains(each))
            .toList(),
        Stream.of(
                ofDevices,
                ofAll,
                Stream.of(Toleration.OF_GPU_TAINT).filter(each -> own.share() != null))
            .flatMap(each -> each)
            .toList());
  }

  private static Demand plus(
      Demand demand, Resources requests, List<Requirement> selector, List<Toleration> tolerations) {
    NodeRules rules = demand.nodeRules();
    return demand
        .requesting(demand.requests().plus(requests))
        .with(
            new NodeRules(
                new Selector(union(rules.selector().requirements(), selector)),
                rules.affinity(),
                union(rules.tolerations(), tolerations)),
            demand.podRules());
  }

  private static <T> List<T> union(List<T> one, List<T> other) {
    return Stream.concat(one.stream(), other.stream()).distinct().toList();
  }
}
