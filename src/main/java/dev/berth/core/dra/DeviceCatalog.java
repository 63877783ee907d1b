package dev.berth.core.dra;

import static java.util.Objects.requireNonNull;

import dev.berth.core.dra.DeviceSelectors.Says;
import dev.berth.core.dra.DeviceSelectors.Verdict;
import dev.berth.core.model.Change;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Sums;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.device.Device;
import dev.berth.core.model.device.DeviceClassFact;
import dev.berth.core.model.device.DeviceDemand;
import dev.berth.core.model.device.SliceFact;
import dev.berth.core.model.device.TaintRuleFact;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What drivers and administrators have published: slices, classes and taints. */
public final class DeviceCatalog {
  /**
   * What a DeviceClass selects, on all nodes.
   *
   * @param resource the name that its GPUs count under; null if it selects none
   * @param offNode whether some of its devices are in slices without a nodeName
   * @param leastMilli the least that one of its GPUs costs
   */
  public record Selected(@Nullable String resource, boolean offNode, long leastMilli) {}

  private final Map<String, String> drivers;
  private final Selections selections;
  private final Slices slices = new Slices();
  private final Map<String, DeviceClassFact> classes = new TreeMap<>();
  private final Map<String, ClassSpec> gpuClasses = new TreeMap<>();
  private final Map<String, TaintRuleFact> taintRules = new TreeMap<>();

  /** For each driver, a device that has only its name. It tells a class of GPUs with no nodes. */
  private final List<SliceFact> bare = new ArrayList<>();

  private final Set<String> staleNodes = new LinkedHashSet<>();
  private Map<String, Selected> selected = Map.of();
  private Map<String, String> byExtendedResource = Map.of();
  private boolean allStale;
  private boolean stale;
  private boolean shareable;
  private long revision;
  private long answers;

  public DeviceCatalog(DeviceConfig config) {
    drivers = config.drivers();
    selections = new Selections(config.selectors());
    for (String driver : new TreeSet<>(drivers.keySet())) {
      Device device =
          new Device(new Device.Id(driver, "", ""), Map.of(), Map.of(), false, List.of(), Map.of());
      bare.add(new SliceFact(driver, driver, "", 0, 1, "", List.of(device), Map.of()));
    }
  }

  public boolean enabled() {
    return !drivers.isEmpty();
  }

  public Selections selections() {
    return selections;
  }

  /** Takes in a slice, a DeviceClass or a taint rule. */
  public void apply(Change change) {
    stale = true;
    if (change.fact() instanceof SliceFact slice) {
      SliceFact before = slices.apply(change, slice);
      Stream.ofNullable(before).forEach(selections::forget);
      Stream.of(before, slice)
          .filter(Objects::nonNull)
          .map(SliceFact::node)
          .filter(Objects::nonNull)
          .forEach(staleNodes::add);
    } else if (change.fact() instanceof DeviceClassFact deviceClass) {
      change.applyTo(classes, deviceClass.name(), deviceClass);
      allStale = true;
    } else if (change.fact() instanceof TaintRuleFact rule) {
      change.applyTo(taintRules, rule.uid(), rule);
      allStale = true;
    }
  }

  /** Sets a GPUClass; null for none. */
  public void put(String name, @Nullable ClassSpec spec) {
    ClassSpec now = spec == null || spec.dra() == null ? null : spec;
    ClassSpec before = now == null ? gpuClasses.remove(name) : gpuClasses.put(name, now);
    allStale |= enabled() && !Objects.equals(before, now);
    stale |= allStale;
  }

  public void nodeChanged(String node) {
    if (enabled()) {
      staleNodes.add(node);
    }
  }

  /** Takes in an answer. Returns the node on which it may change what fits, if there is one. */
  public @Nullable String answer(Selections.Question question, List<Verdict> verdicts) {
    selections.answer(question, verdicts);
    boolean late = question.tenant() != null && !question.first();
    answers += late ? 1 : 0;
    return late ? question.slice().node() : null;
  }

  /** Follows the changes so far. False while the selector of a class has yet to be run. */
  public boolean refresh() {
    if (!stale) {
      return true;
    }
    boolean known = true;
    for (String expression : classSelectors().distinct().toList()) {
      for (SliceFact slice : withBare()) {
        known &= selections.of(expression, slice, true) != null;
      }
    }
    if (known) {
      stale = false;
      describeClasses();
    }
    return known;
  }

  /** The nodes whose devices must be read again. */
  public List<String> takeStale(Supplier<List<String>> allNodes) {
    staleNodes.addAll(allStale ? allNodes.get() : List.of());
    allStale = false;
    return Sums.take(staleNodes);
  }

  /** Grows when a DeviceClass comes, goes or selects another kind of device. */
  public long revision() {
    return revision;
  }

  /** Grows when a tenant's selector has been run on a slice that came after it. */
  public long lateAnswers() {
    return answers;
  }

  /** Null if the node has no devices. */
  public @Nullable Published publish(NodeFact node, Predicate<String> isGpu) {
    Slices.OfNode own = slices.on(node.name());
    return own.slices().isEmpty() ? null : new Published(this, node, own, isGpu);
  }

  /** Null if there is no such DeviceClass, or it is being deleted. */
  public @Nullable Selected selectedBy(String deviceClass) {
    return selected.get(deviceClass);
  }

  /** The name of the DeviceClass that provides an extended resource, if one does. */
  public @Nullable String providerOf(String resource) {
    return resource.startsWith(DeviceDemand.CLASS_RESOURCE)
        ? resource.substring(DeviceDemand.CLASS_RESOURCE.length())
        : byExtendedResource.get(resource);
  }

  /** The same, for what that class selects. */
  public @Nullable Selected providing(String resource) {
    String name = providerOf(resource);
    return name == null ? null : selectedBy(name);
  }

  /** The extended resources that are GPUs of a DeviceClass. */
  public Stream<String> gpuResources() {
    return byExtendedResource.keySet().stream()
        .filter(name -> requireNonNull(providing(name)).resource() != null);
  }

  /** The class, under the resource name of its driver if it has none of its own. */
  public ClassSpec resolve(ClassSpec spec) {
    ClassSpec.Dra dra = spec.dra();
    Selected own = dra == null ? null : selectedBy(dra.deviceClass());
    return own == null || own.resource() == null ? spec : spec.under(own.resource());
  }

  /** Whether any device allows several allocations. */
  public boolean hasShareable() {
    return shareable;
  }

  /** Null if no slice of one node has the device's pool. */
  public @Nullable String nodeOf(Device.Id device) {
    return slices.nodeOf(device);
  }

  /** Null unless the driver's devices are GPUs. */
  public @Nullable String resourceOf(String driver) {
    return drivers.get(driver);
  }

  /** Whether a tenant's selector has been run on all slices once. If not, that is asked for. */
  public boolean hasRun(String expression) {
    return selections.hasRun(expression, slices.all());
  }

  /** Now and then forgets the selectors that neither these nor a class have. */
  public void sweep(Supplier<Stream<String>> inUse) {
    selections.sweep(
        () -> Stream.concat(inUse.get(), classSelectors()).collect(Collectors.toSet()));
  }

  @Nullable DeviceClassFact deviceClass(String name) {
    return selected.containsKey(name) ? classes.get(name) : null;
  }

  Collection<ClassSpec> gpuClasses() {
    return gpuClasses.values();
  }

  Device withRules(Device device) {
    return device.tainted(
        taintRules.values().stream()
            .filter(rule -> rule.selects(device.id()))
            .flatMap(rule -> rule.taints().stream())
            .toList());
  }

  private Stream<String> classSelectors() {
    return Stream.concat(
        classes.values().stream().flatMap(each -> each.selectors().stream()),
        gpuClasses.values().stream()
            .flatMap(each -> requireNonNull(each.dra()).selectors().stream()));
  }

  private List<SliceFact> withBare() {
    return Stream.concat(slices.all().stream(), bare.stream()).toList();
  }

  private void describeClasses() {
    Map<String, Selected> now = new HashMap<>();
    Map<String, String> providers = new HashMap<>();
    // Of two classes with one extended resource, the scheduler takes the newer, then the first by
    // name.
    classes.values().stream()
        .filter(each -> !each.terminating())
        .sorted(Comparator.comparing(DeviceClassFact::created).reversed())
        .forEach(
            each -> {
              now.put(each.name(), describe(each));
              Stream.ofNullable(each.extendedResource())
                  .forEach(name -> providers.putIfAbsent(name, each.name()));
            });
    revision += now.equals(selected) && providers.equals(byExtendedResource) ? 0 : 1;
    selected = now;
    byExtendedResource = providers;
    shareable =
        slices.all().stream()
            .flatMap(slice -> slice.devices().stream())
            .anyMatch(Device::shareable);
  }

  private Selected describe(DeviceClassFact deviceClass) {
    TreeSet<String> resources = new TreeSet<>();
    boolean offNode = false;
    long least =
        gpuClasses.values().stream().mapToLong(ClassSpec::unitSize).min().orElse(Charge.WHOLE);
    for (SliceFact slice : withBare()) {
      String resource = drivers.get(slice.driver());
      for (int i = 0; i < slice.devices().size(); i++) {
        if (maySelect(deviceClass, slice, i)) {
          Device device = slice.devices().get(i);
          offNode |= slice.node() == null;
          if (resource != null) {
            resources.add(resource);
            least = Math.min(least, device.shareable() ? 1 : DevicePrices.byProfile(device));
          }
        }
      }
    }
    return new Selected(resources.isEmpty() ? null : resources.first(), offNode, least);
  }

  private boolean maySelect(DeviceClassFact deviceClass, SliceFact slice, int index) {
    return deviceClass.selectors().stream()
        .noneMatch(
            expression ->
                requireNonNull(selections.of(expression, slice, true)).get(index)
                        instanceof Says says
                    && !says.selected());
  }
}
