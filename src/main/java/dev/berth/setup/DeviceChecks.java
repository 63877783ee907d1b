package dev.berth.setup;

import dev.berth.config.Settings;
import dev.berth.core.dra.DeviceCatalog;
import dev.berth.core.dra.Published;
import dev.berth.core.filter.Cluster;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.model.Change;
import dev.berth.core.model.Fact;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.cluster.ClassFact;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.device.SliceFact;
import dev.berth.core.scheduler.Scheduler;
import dev.berth.kube.calls.Discovery;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.devices.DeviceFacts;
import dev.berth.kube.manifests.DocumentFacts;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Whether the GPUs of Dynamic Resource Allocation are counted, and counted once. */
final class DeviceChecks {
  private static final String CHECK = "dra";

  private final Settings settings;
  private final boolean served;
  private final List<Fact> facts;
  private final Cluster cluster;

  DeviceChecks(Api api, Settings settings) {
    this.settings = settings;
    served = new Discovery(api.transport()).serves(DeviceFacts.SLICE);
    facts =
        Stream.of(
                DeviceFacts.SLICE,
                DeviceFacts.CLASS,
                ApiType.of(ObjectKind.CLASS),
                ApiType.of(ObjectKind.NODE))
            .flatMap(type -> api.list(type, each -> true).stream())
            .map(DocumentFacts::fact)
            .toList();
    Scheduler scheduler =
        new Scheduler(settings.rules(), settings.policy(), Instant::now, () -> "unused");
    facts.forEach(fact -> scheduler.apply(Change.seen(fact)));
    scheduler.follow();
    cluster = scheduler.planners().cluster();
  }

  /** Whether any node has GPUs that count. */
  boolean hasGpus() {
    return !nodes(devices -> !devices.gpuResources().isEmpty()).isEmpty();
  }

  List<Finding> findings() {
    if (settings.readsDra() && !served) {
      return List.of(
          Finding.error(
              CHECK,
              "gpuDrivers is set, and the cluster does not serve resource.k8s.io/v1",
              "upgrade to Kubernetes 1.34, or leave gpuDrivers empty"));
    }
    List<Finding> findings = new ArrayList<>();
    all(SliceFact.class)
        .map(SliceFact::driver)
        .filter(driver -> driver.contains("gpu") && !settings.gpuDrivers().containsKey(driver))
        .distinct()
        .sorted()
        .forEach(
            driver ->
                findings.add(
                    Finding.warning(
                        CHECK,
                        "driver " + driver + " publishes devices, which count against no budget",
                        "if they are GPUs, add it to gpuDrivers, as "
                            + driver
                            + "="
                            + resourceFor(driver))));
    all(ClassFact.class)
        .map(ClassFact::spec)
        .flatMap(spec -> ofClass(spec).stream())
        .forEach(findings::add);
    warn(
        findings,
        nodes(Published::offeredTwice),
        "GPUs are offered through both a device plugin and DRA on %s, where only the device plugin's count",
        "run only one of the two on each node");
    warn(
        findings,
        cluster.nodes().stream()
            .filter(
                node ->
                    node.node().emptied().stream()
                        .anyMatch(
                            name ->
                                node.hasDraGpus(name)
                                    && cluster.devices().providerOf(name) != null))
            .map(NodeState::name)
            .sorted()
            .toList(),
        "a device plugin has left its resource at 0 on %s, so the scheduler does not meet limits on it from DRA",
        "remove it from the node's status.capacity and status.allocatable, or upgrade to Kubernetes 1.35");
    if (settings.readsDra() && findings.isEmpty()) {
      findings.add(
          Finding.ok(
              CHECK,
              nodes(devices -> !devices.gpuResources().isEmpty()).size()
                  + " nodes have GPUs from DRA"));
    }
    return findings;
  }

  private Optional<Finding> ofClass(ClassSpec spec) {
    ClassSpec.Dra dra = spec.dra();
    if (dra == null) {
      return Optional.empty();
    }
    String subject = "GPUClass " + spec.name() + " ";
    DeviceCatalog.Selected selected = cluster.devices().selectedBy(dra.deviceClass());
    if (!settings.readsDra() || (selected != null && selected.resource() == null)) {
      return Optional.of(
          Finding.warning(
              CHECK,
              subject + "has DRA devices of no driver in gpuDrivers",
              "add their driver to gpuDrivers"));
    }
    if (selected == null) {
      return Optional.of(
          Finding.warning(
              CHECK,
              subject + "names DeviceClass " + dra.deviceClass() + ", which does not exist",
              "install its driver, or correct source.dra.deviceClassName"));
    }
    return cluster.nodes().stream()
        .flatMap(node -> Stream.ofNullable(node.published()))
        .flatMap(devices -> devices.selectorProblem(spec).stream())
        .findFirst()
        .map(
            error ->
                Finding.warning(
                    CHECK,
                    subject
                        + "has a selector that fails, and so counts devices that it may not mean: "
                        + error,
                    "correct source.dra.selector"));
  }

  private static void warn(List<Finding> findings, List<String> nodes, String message, String fix) {
    if (!nodes.isEmpty()) {
      findings.add(Finding.warning(CHECK, message.replace("%s", Finding.some(nodes)), fix));
    }
  }

  /** Drivers are named as gpu.nvidia.com is, and their resources as nvidia.com/gpu. */
  private static String resourceFor(String driver) {
    return driver.substring(driver.indexOf('.') + 1) + "/gpu";
  }

  private List<String> nodes(Predicate<Published> which) {
    return cluster.nodes().stream()
        .filter(node -> node.published() != null && which.test(node.published()))
        .map(NodeState::name)
        .sorted()
        .toList();
  }

  private <F extends Fact> Stream<F> all(Class<F> type) {
    return facts.stream().filter(type::isInstance).map(type::cast);
  }
}
