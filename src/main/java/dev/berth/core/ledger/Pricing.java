package dev.berth.core.ledger;

import static java.util.Objects.requireNonNull;

import dev.berth.core.dra.DeviceCatalog;
import dev.berth.core.dra.Published;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Quantities;
import dev.berth.core.model.Resources;
import dev.berth.core.model.Share;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.device.DeviceDemand;
import dev.berth.core.model.pod.Demand;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a pod's demand costs its tenant.
 *
 * @param configured the GPU resources of the settings
 * @param minShareMilli the least that a share of one GPU is charged
 */
public record Pricing(
    Ledger ledger,
    Classes classes,
    DeviceCatalog devices,
    Set<String> configured,
    long minShareMilli) {
  /** The resources whose pods Berth places: those of the settings, and of every class. */
  public Set<String> gpuResources() {
    Set<String> all = new TreeSet<>(configured);
    all.addAll(classes.resources());
    return all;
  }

  public boolean isGpu(String resource) {
    return configured.contains(resource) || classes.resources().contains(resource);
  }

  /** Those, and the other names under which a container's limit asks for GPUs through DRA. */
  public Set<String> gatedResources() {
    Set<String> all = gpuResources();
    devices.gpuResources().forEach(all::add);
    return all;
  }

  /** Whether a demand is for any GPU, on whichever node. */
  public boolean asksForGpus(Demand demand) {
    return demand.share() != null
        || demand.devices().asksForGpus()
        || demand.requests().amounts().keySet().stream()
            .anyMatch(
                name ->
                    isGpu(name)
                        || (devices.providing(name) != null
                            && requireNonNull(devices.providing(name)).resource() != null));
  }

  public List<Charge> onNode(Demand demand, String node) {
    NodeState state = ledger.node(node);
    Published dra = state == null ? null : state.published();
    if (dra == null) {
      return withClaims(
          onPlugin(demand, node), demand, claim -> each(claim, List.of(), Charge.WHOLE));
    }
    List<Charge> charges = new ArrayList<>();
    Resources rest = demand.ofContainers();
    if (demand.share() == null && !rest.hasDevices()) {
      return withClaims(List.of(), demand, claim -> dra.price(claim.ask()));
    }
    for (String resource : new TreeSet<>(rest.devices().amounts().keySet())) {
      Optional<List<Charge>> provided =
          dra.price(resource, rest.get(resource) + demand.devices().ofInit().get(resource));
      provided.ifPresent(charges::addAll);
      rest = provided.isPresent() ? rest.with(resource, 0) : rest;
    }
    ClassSpec shared = demand.share() == null ? null : dra.forShares();
    Demand others = Demand.taking(rest, demand.share(), List.of());
    charges.addAll(
        shared == null
            ? onPlugin(others, node)
            : under(
                others,
                gpuMib(node),
                resource ->
                    resource.equals(Resources.GPU)
                        ? List.of(shared.name())
                        : classes.on(node, resource),
                resource -> classes.unitSize(node, resource)));
    return withClaims(charges, demand, claim -> dra.price(claim.ask()));
  }

  /**
   * For a pod whose node another scheduler chooses: the dearest outcome on any DRA node, or these
   * charges for device plugins' GPUs.
   */
  public List<Charge> orOnDra(List<Charge> charges, Demand demand, Collection<NodeState> nodes) {
    if (!devices.enabled()) {
      return charges;
    }
    List<Charge> dearest =
        Charge.dearest(
            Stream.concat(
                charges.stream(),
                nodes.stream()
                    .filter(node -> node.published() != null)
                    .flatMap(node -> onNode(demand, node.name()).stream())));
    // A claim that no node can meet now is taken to be for whole GPUs.
    Set<String> priced = dearest.stream().map(Charge::claim).collect(Collectors.toSet());
    return Stream.concat(
            dearest.stream(),
            withClaims(List.of(), demand, claim -> each(claim, List.of(), Charge.WHOLE)).stream()
                .filter(charge -> !priced.contains(charge.claim())))
        .toList();
  }

  private List<Charge> onPlugin(Demand demand, String node) {
    return under(
        demand,
        gpuMib(node),
        resource -> classes.on(node, resource),
        resource -> classes.unitSize(node, resource));
  }

  /** Adds the price of each ResourceClaim that no other pod pays for, marked with its place. */
  private static List<Charge> withClaims(
      List<Charge> charges, Demand demand, Function<DeviceDemand.Claim, List<Charge>> price) {
    List<DeviceDemand.Claim> claims = demand.devices().claims();
    if (claims.isEmpty()) {
      return charges;
    }
    List<Charge> all = new ArrayList<>(charges);
    for (int i = 0; i < claims.size(); i++) {
      for (Charge charge : claims.get(i).paid() ? List.<Charge>of() : price.apply(claims.get(i))) {
        all.add(charge.forClaim(Integer.toString(i)));
      }
    }
    return all;
  }

  private static List<Charge> each(DeviceDemand.Claim claim, List<String> classes, long milli) {
    return new TreeMap<>(claim.gpus().amounts())
        .entrySet().stream()
            .map(gpus -> Charge.of(gpus.getKey(), classes, gpus.getValue() * milli))
            .toList();
  }

  private long leastOf(DeviceDemand.Claim claim) {
    return claim
        .ask()
        .choices()
        .flatMap(choice -> Stream.ofNullable(devices.selectedBy(choice.className())))
        .mapToLong(DeviceCatalog.Selected::leastMilli)
        .min()
        .orElse(Charge.WHOLE);
  }

  /**
   * The least that it can cost before a node is chosen: under no class but the one that is named,
   * if one is.
   */
  public List<Charge> anywhere(Demand demand, long gpuMib, @Nullable String className) {
    ClassSpec named = className == null ? null : classes.spec(className);
    List<Charge> ofUnits =
        under(
            demand,
            gpuMib,
            resource ->
                named != null && named.resource().equals(resource)
                    ? List.of(named.name())
                    : List.of(),
            resource ->
                named != null && named.resource().equals(resource)
                    ? named.unitSize()
                    : classes.smallestUnit(resource));
    return withClaims(
        ofUnits,
        demand,
        claim -> each(claim, named == null ? List.of() : List.of(named.name()), leastOf(claim)));
  }

  /** Under no class, with each unit as a whole GPU. */
  public List<Charge> atMost(Demand demand, long gpuMib) {
    return under(demand, gpuMib, resource -> List.of(), resource -> Charge.WHOLE);
  }

  /**
   * With GPUs of this size, with the classes and the size of a unit given for each resource.
   * ResourceClaims are left out.
   */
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
    for (Map.Entry<String, Long> request : demand.ofContainers().amounts().entrySet()) {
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

  /** The least that a demand could be charged, on any node that there may ever be. */
  public List<Charge> atLeast(Demand demand) {
    return anywhere(demand, Quantities.MAX, demand.className());
  }
}
