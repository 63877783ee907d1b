package dev.berth.core.scheduler;

import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.Custom.claim;
import static dev.berth.testing.Custom.gpuClass;
import static dev.berth.testing.Dra.GPU;
import static dev.berth.testing.Dra.draNode;
import static dev.berth.testing.Dra.fromTemplate;
import static dev.berth.testing.Dra.gpus;
import static dev.berth.testing.Dra.naming;
import static dev.berth.testing.Dra.request;
import static dev.berth.testing.Dra.resourceClaim;
import static dev.berth.testing.Dra.where;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.Names;
import dev.berth.core.model.WaitingCondition;
import dev.berth.testing.Dra;
import io.fabric8.kubernetes.api.model.Pod;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Seeded histories on DRA nodes, with lagging watches, restarts, and a scheduler that allocates
 * late and takes any device that a request allows. {@code -DdeviceHistories=N} plays more.
 */
class DeviceHistoriesTest {
  private static final int LIMIT = 7;
  private static final List<String> TEMPLATES = List.of("any", "any", "two", "a100", "l4");

  static IntStream seeds() {
    // Each of the first has found a bug.
    return IntStream.concat(
        IntStream.of(34), IntStream.range(0, Integer.getInteger("deviceHistories", 20)));
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void everyPinnedPodGetsItsDevicesWithinTheBudgetAndNothingIsLeft(int seed) {
    DeviceWorld cluster = new DeviceWorld();
    World world = cluster.world;
    Random random = cluster.random;
    random.setSeed(seed * 0x9E3779B97F4A7C15L);
    cluster.given(
        draNode("a1x").inRack("a1"),
        gpus("a1x", 4),
        draNode("a1y").inRack("a1"),
        gpus("a1y", "A100", "L4", "L4", "A100"),
        node("a1z", 2).inRack("a1"),
        gpuClass("gpu").set(GPU, "spec", "source", "dra", "deviceClassName"),
        budget("team").limit("total", LIMIT),
        Dra.template("any", request("gpu", GPU)),
        Dra.template("two", request("gpu", GPU, "count: 2")),
        Dra.template("a100", request("gpu", GPU, where("productName", "NVIDIA A100"))),
        Dra.template("l4", request("gpu", GPU, where("productName", "NVIDIA L4"))),
        resourceClaim("shared", request("gpu", GPU)));
    for (int step = 0; step < 150; step++) {
      act(cluster, "p" + step + "x");
      assertThat(cluster.allocated(claim -> claim.getMetadata().getNamespace().equals("team")))
          .hasSizeLessThanOrEqualTo(LIMIT);
    }
    cluster.schedule();
    cluster.pass(Duration.ofSeconds(3));
    cluster.schedule();
    assertThat(world.store.pods.keySet())
        .filteredOn(name -> world.fact(name).awaitsRelease())
        .allSatisfy(
            name ->
                assertThat(world.condition(name))
                    .as(name)
                    .isNotNull()
                    .extracting(WaitingCondition::reason)
                    .isNotEqualTo("DevicesPending"));
    assertThat(cluster.charged()).isLessThanOrEqualTo(LIMIT * 1000);
    Scheduler fresh = world.recount();
    fresh.follow();
    assertThat(fresh.ledger().budgets().charged("team"))
        .isEqualTo(world.scheduler.ledger().budgets().charged("team"));
    assertThat(cluster.evicted()).isEmpty();

    List.copyOf(world.store.pods.keySet()).forEach(world.store::deletePod);
    cluster
        .custom
        .names(CustomStore.CLAIM)
        .forEach(name -> cluster.custom.delete(CustomStore.CLAIM, name));
    cluster.settle();
    cluster.pass(Duration.ofMinutes(10));
    assertThat(world.scheduler.ledger().usages()).isEmpty();
    assertThat(cluster.classStatus("gpu").free()).isEqualTo(10);
  }

  private static void act(DeviceWorld cluster, String name) {
    World world = cluster.world;
    Random random = cluster.random;
    List<String> pods =
        world.store.pods.keySet().stream().filter(pod -> pod.startsWith("p")).toList();
    List<String> claims = cluster.custom.names(CustomStore.CLAIM);
    String template = TEMPLATES.get(random.nextInt(TEMPLATES.size()));
    switch (random.nextInt(24)) {
      case 0, 1 -> world.add(fromTemplate(name, template));
      case 2 -> world.add(random.nextBoolean() ? pod(name).gpus(1) : pod(name).fraction("0.5"));
      case 3 -> world.add(naming(name, "shared"));
      case 4 ->
          GangWorld.gang(
                  name,
                  2,
                  pod ->
                      pod.spec(
                          "resourceClaims: [{name: gpu, resourceClaimTemplateName: %s}]"
                              .formatted(template)))
              .forEach(world::add);
      case 5 -> {
        if (claims.isEmpty()) {
          cluster.custom.put(claim("c" + name, "gpu", 2).build());
        } else if (random.nextInt(3) == 0) {
          cluster.custom.delete(CustomStore.CLAIM, claims.get(0));
        } else {
          world.add(
              (random.nextBoolean() ? fromTemplate(name, template) : pod(name).gpus(2))
                  .annotated(Names.CLAIMS, claims.get(0)));
        }
      }
      case 6, 7, 8, 9 ->
          pods.stream()
              .skip(random.nextInt(pods.size() + 1))
              .limit(1)
              .forEach(world.store::deletePod);
      case 10, 11 -> cluster.makeClaims();
      case 12, 13, 14 -> {
        // The scheduler waits until the claims of ended pods have been freed.
        cluster.makeClaims();
        cluster.freeClaims();
        List<Pod> pinned = cluster.pinned();
        pinned.stream()
            .skip(random.nextInt(pinned.size() + 1))
            .limit(1)
            .forEach(cluster::mustAllocate);
      }
      case 15, 16, 17 -> {
        world
            .store
            .unheard
            .values()
            .forEach(watch -> world.hear(watch, random.nextInt(watch.size() + 1)));
        world.decide();
      }
      case 18, 19 ->
          List.copyOf(world.pending).stream()
              .filter(any -> random.nextBoolean())
              .forEach(world::carryOut);
      case 20 -> world.pass(Duration.ofSeconds(1)).sync();
      case 21 -> {
        if (random.nextInt(3) == 0) {
          world.restart();
        }
      }
      default -> world.settle();
    }
  }
}
