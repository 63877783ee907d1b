package dev.berth.testing;

import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Checks Berth's promises from API objects alone, with none of Berth's own arithmetic. Each finding
 * is a sentence, so a test asserts that the list is empty.
 *
 * <p>To add a promise, add its check to one of the two lists, and any new kind of object to {@link
 * PromisesSnapshot}.
 */
public final class Promises {
  interface Check {
    Stream<String> findings(PromisesSnapshot cluster);
  }

  /** Starts the name of an excess of released pods alone, whatever claim or slot they are in. */
  public static final String RUNNING = "what runs under ";

  static final List<Check> ALWAYS =
      List.of(
          PromisesOfCapacity::nodesOverAllocatable,
          PromisesOfCapacity::groupsOverOneGpu,
          PromisesOfCapacity::groupsOnSeveralNodes,
          PromisesOfCapacity::groupsReservedTwice,
          PromisesOfCapacity::devicesOfTwoPods,
          PromisesOfCapacity::devicesOfTwoGroups,
          PromisesOfCapacity::podsRefusedByTheKubelet);

  static final List<Check> AT_REST =
      List.of(
          PromisesAtRest::silentWaiters,
          PromisesAtRest::releasedButWaiting,
          PromisesAtRest::idleReservations,
          PromisesAtRest::gatedGroupMembers,
          PromisesAtRest::orphanedMaps,
          PromisesAtRest::misinformedSharers,
          PromisesOfClaims::overdrawn,
          PromisesOfClaims::silentClaims,
          PromisesOfGangs::partlyReleased,
          PromisesOfGangs::outsideTheirSlots,
          PromisesOfGangs::leftOver,
          PromisesOfDevices::pinnedAndNotAllocated,
          PromisesOfDevices::allocatedTwice,
          PromisesOfDevices::allocatedAndNotCharged,
          PromisesOfPreemption::leftOver,
          PromisesOfAutoscaling::strayPlaceholders,
          PromisesOfAutoscaling::missingPlaceholders,
          PromisesOfAutoscaling::strayMarks);

  /** Checks the promises that always hold after every change to a pod. */
  public interface Watcher extends AutoCloseable {
    /** Catches up with the API server, then gives all that was broken at any moment so far. */
    List<String> broken();

    /** Says what Berth has as {@code fairness.minRunTime}. */
    void expectMinRunTime(Duration time);

    @Override
    void close();
  }

  private Promises() {}

  /**
   * What is broken now, of the promises that hold at every instant. Who caused it is not asked: a
   * test that takes GPUs from under running pods breaks one too.
   */
  public static List<String> broken(KubernetesClient client) {
    List<Pod> pods = client.pods().inAnyNamespace().list().getItems();
    return check(ALWAYS, new PromisesSnapshot(client.nodes().list().getItems(), pods, List.of()));
  }

  /** The same, for objects that are in no cluster. */
  public static List<String> brokenAmong(Collection<Node> nodes, Collection<Pod> pods) {
    return check(ALWAYS, new PromisesSnapshot(nodes, pods, List.of()));
  }

  /**
   * By how many thousandths of a GPU each node with claims, and each budget's limit, is exceeded.
   */
  public static Map<String, Long> excesses(
      Collection<Node> nodes, Collection<Pod> pods, Collection<GenericKubernetesResource> custom) {
    return PromisesOfClaims.excesses(new PromisesSnapshot(nodes, pods, List.of(), custom));
  }

  /** What is wrong with the gangs among objects that are in no cluster, once things are quiet. */
  public static List<String> gangsAmong(
      Collection<Node> nodes, Collection<Pod> pods, Collection<GenericKubernetesResource> custom) {
    return check(
        List.of(
            PromisesOfGangs::partlyReleased,
            PromisesOfGangs::outsideTheirSlots,
            PromisesOfGangs::leftOver),
        new PromisesSnapshot(nodes, pods, List.of(), custom));
  }

  /** The same for placeholders and the marks on nodes. */
  public static List<String> scalingAmong(
      Collection<Node> nodes, Collection<Pod> pods, Collection<GenericKubernetesResource> custom) {
    return check(
        List.of(
            PromisesOfAutoscaling::strayPlaceholders,
            PromisesOfAutoscaling::missingPlaceholders,
            PromisesOfAutoscaling::strayMarks),
        new PromisesSnapshot(nodes, pods, List.of(), custom));
  }

  /** What is still to do, of the promises that hold once things are quiet. Await an empty list. */
  public static List<String> unsettled(KubernetesClient client) {
    return check(
        AT_REST,
        new PromisesSnapshot(
            client.nodes().list().getItems(),
            client.pods().inAnyNamespace().list().getItems(),
            client.configMaps().inAnyNamespace().list().getItems(),
            Stream.of(
                    "GPUClass",
                    "GPUBudget",
                    "GPUClaim",
                    "GPUGang",
                    "GPUPreemption",
                    "ResourceClaim")
                .flatMap(
                    kind ->
                        client
                            .genericKubernetesResources(
                                kind.startsWith("GPU")
                                    ? "berth.dev/v1alpha1"
                                    : "resource.k8s.io/v1",
                                kind)
                            .inAnyNamespace()
                            .list()
                            .getItems()
                            .stream())
                .toList()));
  }

  public static Watcher watch(KubernetesClient client) {
    return new PromisesWatch(client);
  }

  static List<String> check(List<Check> checks, PromisesSnapshot cluster) {
    return checks.stream().flatMap(check -> check.findings(cluster)).toList();
  }
}
