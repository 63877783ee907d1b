package dev.berth.core.dra;

import static java.util.Objects.requireNonNull;

import dev.berth.core.dra.Refusal.Cause;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Resources;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.device.Device;
import dev.berth.core.model.device.DeviceAsk;
import dev.berth.core.model.device.DeviceAsk.Choice;
import dev.berth.core.model.device.SliceFact;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The DRA devices of one node, with their classes and prices, whatever is taken of them. */
public final class Published {
  /** Tenants can ask in any number of ways. */
  private static final int MAX_REACHES = 64;

  /**
   * One device.
   *
   * @param touched its own number, and those of its counter sets
   * @param resource null unless it is a GPU
   * @param classes the GPUClasses that select it; more than one is a conflict
   * @param milli what the whole of it costs
   */
  record Entry(
      Device device, BitSet touched, @Nullable String resource, List<String> classes, long milli) {}

  private final DeviceCatalog catalog;
  private final NodeFact node;
  private final Slices.OfNode slices;
  private final List<Entry> entries = new ArrayList<>();
  private final Map<Device.Id, Entry> byId = new HashMap<>();
  private final Map<Device.Counter, BigDecimal> counters = new HashMap<>();
  private final Map<Choice, Reach> reaches = new HashMap<>();
  private final Map<DeviceAsk, List<Charge>> prices = new HashMap<>();

  /** By resource name, all GPUs, unless a device plugin offers them too. */
  private final Map<String, Reach> gpus = new TreeMap<>();

  /** By GPUClass that has devices here, and shares none of them with another. */
  private final Map<String, Reach> ofClasses = new TreeMap<>();

  private final Set<String> offeredTwice = new HashSet<>();
  private final @Nullable ClassSpec forShares;

  Published(DeviceCatalog catalog, NodeFact node, Slices.OfNode slices, Predicate<String> isGpu) {
    this.catalog = catalog;
    this.node = node;
    this.slices = slices;
    Map<ClassSpec, BitSet> members = new LinkedHashMap<>();
    catalog.gpuClasses().stream()
        .filter(spec -> spec.selects(node))
        .forEach(spec -> members.put(spec, Selected.of(catalog, slices, choiceOf(spec)).devices()));
    addEntries(members);
    entries.stream()
        .filter(entry -> entry.resource() != null)
        .collect(Collectors.groupingBy(entry -> requireNonNull(entry.resource())))
        .forEach(
            (resource, all) -> {
              if (hasPlugin(resource, isGpu)) {
                offeredTwice.add(resource);
              } else {
                gpus.put(
                    resource, Reach.among(Choice.of("", List.of()), all, true, null, Map.of()));
              }
            });
    List<ClassSpec> whole = new ArrayList<>();
    for (ClassSpec spec : members.keySet()) {
      List<Entry> own =
          entries.stream().filter(entry -> entry.classes().contains(spec.name())).toList();
      if (!own.isEmpty()
          && own.stream()
              .allMatch(
                  entry ->
                      entry.classes().size() == 1
                          && gpus.containsKey(requireNonNull(entry.resource())))) {
        Reach reach = reach(choiceOf(spec));
        ofClasses.put(spec.name(), reach);
        if (reach.plain()
            && own.stream()
                .allMatch(
                    entry ->
                        entry.milli() == Charge.WHOLE && Resources.GPU.equals(entry.resource()))) {
          whole.add(spec);
        }
      }
    }
    forShares = whole.size() == 1 ? whole.get(0) : null;
  }

  /** Whether the node has a resource from DRA, and not from a device plugin. */
  public boolean serves(String resource) {
    return reachOf(resource) != null;
  }

  /** Whether its GPUs of this resource name are DRA's. */
  public boolean hasGpus(String resource) {
    return gpus.containsKey(resource);
  }

  public Set<String> gpuResources() {
    return gpus.keySet();
  }

  public long allocatable(String resource) {
    Reach reach = reachOf(resource);
    return reach == null ? 0 : reach.options().size();
  }

  public boolean offeredTwice() {
    return !offeredTwice.isEmpty();
  }

  /** The GPUClasses that select any of its GPUs of a resource name, sorted. */
  public List<String> classes(String resource) {
    return entries.stream()
        .filter(entry -> resource.equals(entry.resource()))
        .flatMap(entry -> entry.classes().stream())
        .distinct()
        .sorted()
        .toList();
  }

  /** Whether a GPUClass selects any of its GPUs. */
  public boolean selects(String gpuClass) {
    return entries.stream().anyMatch(entry -> entry.classes().contains(gpuClass));
  }

  /** Whether a GPUClass has GPUs here that are its alone, and no device plugin's. */
  public boolean matches(String gpuClass) {
    return ofClasses.containsKey(gpuClass);
  }

  public boolean inConflict(String gpuClass) {
    return entries.stream()
        .anyMatch(entry -> entry.classes().size() > 1 && entry.classes().contains(gpuClass));
  }

  /** Why a GPUClass's selectors fail on a device here, if they do. */
  public Optional<String> selectorProblem(ClassSpec gpuClass) {
    return Optional.ofNullable(reach(choiceOf(gpuClass)).problem())
        .filter(problem -> gpuClass.selects(node))
        .map(Refusal::detail);
  }

  public long capacity(String gpuClass) {
    Reach reach = ofClass(gpuClass);
    return reach == null ? 0 : reach.options().size();
  }

  /** The most that one GPU of a resource name costs. */
  public long dearest(String resource) {
    return entries.stream()
        .filter(entry -> resource.equals(entry.resource()))
        .mapToLong(Entry::milli)
        .max()
        .orElse(Charge.WHOLE);
  }

  /** The class whose GPUs can be shared: its one class of whole NVIDIA GPUs. */
  public @Nullable ClassSpec forShares() {
    return forShares;
  }

  /** The least memory that a GPU of that class has; zero if one does not say. */
  public long sharedMib() {
    return forShares == null
        ? 0
        : requireNonNull(ofClass(forShares.name())).options().stream()
            .map(option -> Optional.ofNullable(option.device().capacity().get("memory")))
            .mapToLong(memory -> memory.map(each -> each.value().longValue() >> 20).orElse(0L))
            .min()
            .orElse(0);
  }

  /** One charge for each resource name that a claim could get GPUs of. */
  public List<Charge> price(DeviceAsk ask) {
    List<Charge> price = prices.get(ask);
    if (price == null) {
      List<Want> wants = wants(0, ask);
      price = DevicePrices.of(wants);
      if (prices.size() >= MAX_REACHES) {
        prices.clear();
      }
      if (wants.stream().allMatch(want -> want.problem() == null)) {
        prices.put(ask, price);
      }
    }
    return price;
  }

  /** The same for a container's limit. Nothing if no DeviceClass provides it here. */
  public Optional<List<Charge>> price(String resource, long count) {
    return Optional.ofNullable(provided(resource))
        .map(reach -> DevicePrices.of(List.of(Want.of(reach, count))));
  }

  @Nullable Entry entry(Device.Id device) {
    return byId.get(device);
  }

  Map<Device.Counter, BigDecimal> counters() {
    return counters;
  }

  boolean isOfferedTwice(Entry entry) {
    return offeredTwice.contains(entry.resource());
  }

  @Nullable Reach ofClass(String gpuClass) {
    return ofClasses.get(gpuClass);
  }

  /** All that counts under a resource name. */
  @Nullable Reach reachOf(String resource) {
    Reach all = gpus.get(resource);
    return all != null ? all : provided(resource);
  }

  /**
   * What the scheduler would choose from for a container's limit; null if it would not turn to DRA.
   */
  @Nullable Reach provided(String resource) {
    String provider = catalog.providerOf(resource);
    return provider == null
            || node.allocatable().get(resource) > 0
            || node.emptied().contains(resource)
        ? null
        : reach(Choice.of(provider, List.of()));
  }

  List<Want> wants(int claim, DeviceAsk ask) {
    List<Want> wants = new ArrayList<>(ask.requests().size());
    for (DeviceAsk.Request request : ask.requests()) {
      List<Choice> choices = request.choices();
      wants.add(
          Want.of(
              claim,
              request,
              choices.size() == 1
                  ? List.of(reach(choices.get(0)))
                  : choices.stream().map(this::reach).toList(),
              ask.constraints()));
    }
    return wants;
  }

  private Reach reach(Choice choice) {
    Reach reach = reaches.get(choice);
    if (reach == null) {
      Selected selected = Selected.of(catalog, slices, choice);
      Refusal problem = selected.problem();
      reach =
          Reach.among(
              choice,
              selected.devices().stream().mapToObj(entries::get).toList(),
              slices.complete(),
              problem,
              misread(choice));
      if (reaches.size() >= MAX_REACHES) {
        reaches.clear();
      }
      if (problem == null || problem.cause() != Cause.UNEVALUATED) {
        reaches.put(choice, reach);
      }
    }
    return reach;
  }

  /**
   * By device, its slice. Capacities count only where a request names one, or a device allows
   * several allocations.
   */
  private Map<Device.Id, List<Entry>> misread(Choice choice) {
    if (!node.before135()
        || (choice.capacity().isEmpty()
            && entries.stream().noneMatch(entry -> entry.device().shareable()))) {
      return Map.of();
    }
    Map<Device.Id, List<Entry>> bySlice = new HashMap<>();
    for (SliceFact slice : slices.slices()) {
      List<Entry> own =
          slice.devices().stream().map(device -> requireNonNull(byId.get(device.id()))).toList();
      own.forEach(entry -> bySlice.put(entry.device().id(), own));
    }
    return bySlice;
  }

  private void addEntries(Map<ClassSpec, BitSet> members) {
    List<Device> devices =
        slices.slices().stream().flatMap(slice -> slice.devices().stream()).toList();
    slices.slices().forEach(slice -> counters.putAll(slice.counters()));
    Map<Device.CounterSet, Integer> numbers = new HashMap<>();
    for (Device device : devices) {
      int number = entries.size();
      BitSet touched = new BitSet();
      touched.set(number);
      for (Device.Counter counter : device.counters().keySet()) {
        numbers.putIfAbsent(counter.set(), devices.size() + numbers.size());
        touched.set(requireNonNull(numbers.get(counter.set())));
      }
      String resource = catalog.resourceOf(device.id().driver());
      List<ClassSpec> classes =
          members.entrySet().stream()
              .filter(each -> resource != null && each.getValue().get(number))
              .map(Map.Entry::getKey)
              .toList();
      Entry entry =
          new Entry(
              catalog.withRules(device),
              touched,
              resource,
              classes.stream().map(ClassSpec::name).toList(),
              DevicePrices.of(device, classes));
      entries.add(entry);
      byId.put(device.id(), entry);
    }
  }

  private boolean hasPlugin(String resource, Predicate<String> isGpu) {
    String domain = resource.substring(0, resource.indexOf('/') + 1);
    return node.allocatable().amounts().keySet().stream()
        .anyMatch(
            name ->
                name.startsWith(domain)
                    && (isGpu.test(name)
                        || name.startsWith(domain + "gpu")
                        || name.startsWith(domain + "mig-")));
  }

  private static Choice choiceOf(ClassSpec spec) {
    ClassSpec.Dra dra = requireNonNull(spec.dra());
    return Choice.of(dra.deviceClass(), dra.selectors());
  }
}
