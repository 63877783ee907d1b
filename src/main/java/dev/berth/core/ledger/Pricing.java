package dev.berth.core.ledger;

import dev.berth.core.model.Charge;
import dev.berth.core.model.Resources;
import dev.berth.core.model.Share;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.pod.Demand;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * What a pod's demand costs its tenant.
 *
 * @param configured the GPU resources of the settings
 * @param minShareMilli the least that a share of one GPU is charged
 */
public record Pricing(Ledger ledger, Classes classes, Set<String> configured, long minShareMilli) {
  /** The resources whose pods Berth places: those of the settings, and of every class. */
  public Set<String> gpuResources() {
    Set<String> all = new TreeSet<>(configured);
    all.addAll(classes.resources());
    return all;
  }

  public boolean isGpu(String resource) {
    return configured.contains(resource) || classes.resources().contains(resource);
  }

  public List<Charge> onNode(Demand demand, String node) {
    return under(
        demand,
        gpuMib(node),
        resource -> classes.on(node, resource),
        resource -> classes.unitSize(node, resource));
  }

  /**
   * The least that it can cost before a node is chosen: under no class but the one that is named,
   * if one is.
   */
  public List<Charge> anywhere(Demand demand, long gpuMib, @Nullable String className) {
    ClassSpec named = className == null ? null : classes.spec(className);
    return under(
        demand,
        gpuMib,
        resource ->
            named != null && named.resource().equals(resource) ? List.of(named.name()) : List.of(),
        resource ->
            named != null && named.resource().equals(resource)
                ? named.unitSize()
                : classes.smallestUnit(resource));
  }

  /** Under no class, with each unit as a whole GPU. */
  public List<Charge> atMost(Demand demand, long gpuMib) {
    return under(demand, gpuMib, resource -> List.of(), resource -> Charge.WHOLE);
  }

  /** With GPUs of this size, with the classes and the size of a unit given for each resource. */
  public List<Charge> under(
      Demand demand,
      long gpuMib,
      Function<String, List<String>> classesOf,
      ToLongFunction<String> unitSize) {
    return price(demand, gpuMib, this::isGpu, classesOf, unitSize);
  }

  /**
   * For a pod that Berth did not release. Every extended resource counts, as a class may make it a
   * GPU later.
   */
  public List<Charge> raw(Demand demand, @Nullable String node) {
    return price(
            demand,
            gpuMib(node),
            resource -> resource.contains("/"),
            resource -> List.of(),
            resource -> node == null ? Charge.WHOLE : classes.unitSize(node, resource))
        .stream()
        .map(Charge::raw)
        .toList();
  }

  /** One MiB where the size is not known, which charges a request for memory as a whole GPU. */
  public long gpuMib(@Nullable String name) {
    NodeState node = name == null ? null : ledger.node(name);
    return node == null ? 1 : node.gpuMib();
  }

  private List<Charge> price(
      Demand demand,
      long gpuMib,
      Predicate<String> counted,
      Function<String, List<String>> classesOf,
      ToLongFunction<String> unitSize) {
    List<Charge> charges = new ArrayList<>();
    for (Map.Entry<String, Long> request : demand.requests().amounts().entrySet()) {
      String resource = request.getKey();
      if (counted.test(resource)) {
        charges.add(
            Charge.ofUnits(
                resource,
                classesOf.apply(resource),
                request.getValue(),
                unitSize.applyAsLong(resource)));
      }
    }
    Share share = demand.share();
    if (share != null) {
      long milli = Math.max(share.charge(gpuMib), minShareMilli * share.devices());
      charges.add(Charge.of(Resources.GPU, classesOf.apply(Resources.GPU), milli));
    }
    charges.sort(Comparator.comparing(Charge::resource));
    return List.copyOf(charges);
  }
}
