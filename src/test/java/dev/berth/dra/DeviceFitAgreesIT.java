package dev.berth.dra;

import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.core.dra.DeviceCatalog;
import dev.berth.core.dra.DeviceConfig;
import dev.berth.core.dra.DeviceFit;
import dev.berth.core.dra.Occupancy;
import dev.berth.core.dra.Refusal;
import dev.berth.core.model.Change;
import dev.berth.core.model.Fact;
import dev.berth.core.model.Resources;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.device.DeviceAsk;
import dev.berth.core.model.device.DeviceDemand;
import dev.berth.core.model.device.ResourceClaimFact;
import dev.berth.core.model.device.ResourceClaimFact.Allocated;
import dev.berth.core.model.pod.Demand;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.devices.DeviceFacts;
import dev.berth.selectors.CelSelectors;
import dev.berth.testing.Custom;
import dev.berth.testing.TestCluster;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Puts random claims to Berth and to the real scheduler. Each node takes its pods in rounds: first
 * all that Berth promises at once, and then those that it has refused, one at a time. {@code
 * -Ddevices.cases=N} asks about more.
 */
class DeviceFitAgreesIT {
  private static final int CASES = Integer.getInteger("devices.cases", 120);
  private static final int NODES = 30;
  private static final int PODS_PER_NODE = 4;

  @RegisterExtension final TestCluster cluster = new TestCluster();

  private final DeviceCatalog catalog =
      new DeviceCatalog(
          new DeviceConfig(Map.of(RandomDevices.DRIVER, "example.com/gpu"), CelSelectors::new));
  private final Map<String, ResourceClaimFact> claims = new TreeMap<>();
  private final Map<String, Long> verdicts = new TreeMap<>();

  static IntStream seeds() {
    return IntStream.range(0, (CASES + NODES * PODS_PER_NODE - 1) / (NODES * PODS_PER_NODE));
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void whatIsPromisedIsAllocatedAndWhatIsRefusedAloneIsNot(int seed) {
    build(seed);
    Map<String, List<String>> promised = new TreeMap<>();
    List<String> refused = new ArrayList<>();
    for (String name : claims.keySet()) {
      List<String> before = promised.computeIfAbsent(nodeOf(name), unused -> new ArrayList<>());
      (check(name, before) == null ? before : refused).add(name);
    }
    // The last to be promised comes first, so that it has the choice.
    List<String> together =
        promised.values().stream().flatMap(List::stream).sorted(Comparator.reverseOrder()).toList();
    assertThat(schedule(together))
        .as("promised and not allocated")
        .allSatisfy((name, bound) -> assertThat(bound).as(() -> describe(name)).isTrue());

    SoftAssertions softly = new SoftAssertions();
    for (int round = 0; round < PODS_PER_NODE; round++) {
      String suffix = "-" + round;
      Map<String, Optional<Refusal>> alone = new TreeMap<>();
      refused.stream()
          .filter(name -> name.endsWith(suffix))
          .forEach(name -> alone.put(name, Optional.ofNullable(check(name, List.of()))));
      // The scheduler may or may not come to the device on which a selector fails.
      alone
          .values()
          .removeIf(
              refusal ->
                  refusal.filter(each -> each.cause() == Refusal.Cause.SELECTOR_ERROR).isPresent());
      alone
          .keySet()
          .removeIf(name -> alone.get(name).isPresent() && mayGetTooLittle(claims.get(name).ask()));
      Map<String, String> described =
          alone.keySet().stream().collect(Collectors.toMap(name -> name, this::describe));
      schedule(List.copyOf(alone.keySet()))
          .forEach(
              (name, bound) ->
                  softly
                      .assertThat(bound)
                      .as("Berth says %s of %s", alone.get(name), described.get(name))
                      .isEqualTo(alone.get(name).isEmpty()));
    }
    System.err.println("Seed " + seed + ": " + verdicts);
    softly.assertAll();
    assertThat(verdicts).containsKeys("fits", "fits beside a promise", "IN_USE", "PROMISED");
  }

  /**
   * Kubernetes 1.34 takes all values of a distinctAttribute to differ, and meets a later
   * alternative for all devices with fewer. Later versions do not, so Berth counts on neither.
   */
  private static boolean mayGetTooLittle(DeviceAsk ask) {
    return ask.constraints().stream().anyMatch(DeviceAsk.Constraint::distinct)
        || ask.requests().stream()
            .flatMap(request -> request.choices().stream().skip(1))
            .anyMatch(choice -> choice.count() == DeviceAsk.Choice.ALL);
  }

  private void build(int seed) {
    String deviceClass = cluster.namespace();
    cluster.create(
        "{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: %s}, spec: {selectors: [{cel: {expression: \"device.driver == '%s'\"}}]}}"
            .formatted(deviceClass, RandomDevices.DRIVER));
    TestCluster.atOnce(
        IntStream.range(0, NODES).boxed().toList(),
        i -> {
          RandomDevices random = new RandomDevices((long) seed * NODES + i);
          String node = "s" + seed + "n" + i;
          cluster.add(node(node, 0)).create(random.slice(node).encode());
          IntStream.range(0, PODS_PER_NODE)
              .forEach(pod -> cluster.create(random.claim(node + "-" + pod, deviceClass).encode()));
        });
    Stream.<Fact>concat(
            list(DeviceFacts.SLICE).map(DeviceFacts::slice),
            list(DeviceFacts.CLASS).map(DeviceFacts::deviceClass))
        .forEach(fact -> catalog.apply(Change.seen(fact)));
    assertThat(catalog.refresh()).isTrue();
    readClaims();
  }

  private Refusal check(String name, List<String> promised) {
    List<DeviceDemand.Claim> held =
        claims.values().stream()
            .filter(claim -> claim.allocation() != null || promised.contains(claim.key().name()))
            .map(
                claim ->
                    new DeviceDemand.Claim(
                        claim.ask(),
                        Resources.NONE,
                        new DeviceDemand.Tie(claim.uid(), null, claim.allocation(), true)))
            .toList();
    Occupancy node =
        new Occupancy(
            catalog.publish(NodeFact.healthy(nodeOf(name), Map.of(), Resources.NONE), any -> true),
            List.of(
                new Occupancy.Holding("others", Resources.NONE, asking(held).planned(), false)));
    Demand demand =
        Demand.taking(Resources.NONE, null, List.of())
            .with(
                asking(
                    List.of(new DeviceDemand.Claim(claims.get(name).ask(), Resources.NONE, null))));
    Refusal refusal = new DeviceFit(demand, false).check(node, List.of());
    verdicts.merge(
        refusal != null
            ? refusal.cause().name()
            : promised.isEmpty() ? "fits" : "fits beside a promise",
        1L,
        Long::sum);
    return refusal;
  }

  /**
   * By name, whether the scheduler binds a pod with that claim. Those that it refuses are deleted.
   */
  private Map<String, Boolean> schedule(List<String> names) {
    names.forEach(
        name ->
            cluster.add(
                pod(name)
                    .spec(
                        "{nodeSelector: {kubernetes.io/hostname: %s}, resourceClaims: [{name: gpu, resourceClaimName: %s}]}"
                            .formatted(nodeOf(name), name))));
    Map<String, Boolean> bound = new TreeMap<>();
    eventually(
        () -> {
          for (Pod pod : cluster.pods()) {
            if (names.contains(pod.getMetadata().getName())
                && (pod.getSpec().getNodeName() != null
                    || pod.getStatus().getConditions().stream()
                        .anyMatch(
                            each ->
                                "Unschedulable".equals(each.getReason())
                                    && each.getMessage().contains("cannot allocate all claims")))) {
              bound.put(pod.getMetadata().getName(), pod.getSpec().getNodeName() != null);
            }
          }
          assertThat(bound).containsOnlyKeys(names);
        });
    TestCluster.atOnce(
        names.stream().filter(name -> !bound.get(name)).toList(),
        name -> cluster.podNamed(name).delete());
    readClaims();
    return bound;
  }

  private static DeviceDemand asking(List<DeviceDemand.Claim> claims) {
    return new DeviceDemand(List.of(), claims, Resources.NONE, null);
  }

  private void readClaims() {
    list(DeviceFacts.CLAIM)
        .map(DeviceFacts::claim)
        .forEach(claim -> claims.put(claim.key().name(), claim));
  }

  private List<Allocated> allocated() {
    return claims.values().stream()
        .flatMap(claim -> Stream.ofNullable(claim.allocation()))
        .flatMap(List::stream)
        .toList();
  }

  private String describe(String name) {
    return "%s: %s on %s, with %s"
        .formatted(
            name,
            claims.get(name).ask(),
            Custom.in(cluster.admin(), DeviceFacts.SLICE, "")
                .withName(nodeOf(name))
                .get()
                .<Object>get("spec"),
            allocated().stream()
                .filter(each -> each.device().pool().equals(nodeOf(name)))
                .toList());
  }

  private Stream<GenericKubernetesResource> list(ApiType type) {
    return Custom.in(cluster.admin(), type, cluster.namespace()).list().getItems().stream();
  }

  private static String nodeOf(String claim) {
    return claim.split("-", 2)[0];
  }
}
