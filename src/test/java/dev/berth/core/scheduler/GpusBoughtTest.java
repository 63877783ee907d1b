package dev.berth.core.scheduler;

import static dev.berth.core.scheduler.GangWorld.gang;
import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.Custom.claim;
import static dev.berth.testing.Custom.gpuClass;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.core.commands.Command;
import dev.berth.core.model.pod.PodFact;
import dev.berth.testing.TestPod;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Mixed demand from no nodes at all. {@code -Ddemands=N} plays more. */
class GpusBoughtTest {
  private static final int GPUS_PER_NODE = 8;
  private static final int TIGHT_LIMIT = 12;

  /** One seed's demand, and the thousandths of a GPU in it that budgets allow. */
  private static final class Demands {
    final List<Object> objects = new ArrayList<>();
    final List<String> pods = new ArrayList<>();
    final List<Integer> shares = new ArrayList<>();
    int whole = TIGHT_LIMIT;

    Demands(Random random) {
      for (int i = 0; i < 60; i++) {
        String name = "w" + i + "-";
        int gpus = 1 << random.nextInt(4);
        switch (random.nextInt(10)) {
          case 0 -> {
            objects.add(claim(name, "x", gpus));
            whole += gpus;
          }
          case 1 -> {
            int size = 2 + random.nextInt(3);
            gang(name, size, pod -> pod.gpus(gpus)).forEach(this::add);
            whole += size * gpus;
          }
          case 2, 3, 4, 5 -> {
            int tenths = 1 + random.nextInt(7);
            add(pod(name).fraction("0." + tenths));
            shares.add(tenths);
          }
          default -> {
            add(pod(name).gpus(gpus));
            whole += gpus;
          }
        }
      }
      IntStream.range(0, 3 * TIGHT_LIMIT)
          .forEach(
              i ->
                  objects.add(
                      random.nextInt(objects.size()), pod("tight" + i).in("tight").gpus(1)));
      IntStream.range(0, 4)
          .forEach(i -> objects.add(pod("none" + i).in("none").gpus(GPUS_PER_NODE)));
    }

    private void add(TestPod pod) {
      objects.add(pod);
      pods.add(pod.build().getMetadata().getName());
    }

    /** A bound from below: no GPU and no part of one is left over, but on the last node. */
    int fewestNodes() {
      int shared = (shares.stream().mapToInt(tenths -> tenths).sum() + 9) / 10;
      return (whole + shared + GPUS_PER_NODE - 1) / GPUS_PER_NODE;
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"cluster-autoscaler", "karpenter"})
  void atMostATenthMoreIsBoughtThanTheFewestThatWouldDo(String provider) {
    int bought = 0;
    int fewest = 0;
    double worst = 0;
    for (int seed = 0; seed < Integer.getInteger("demands", 2); seed++) {
      Demands demands = new Demands(new Random(seed * 0x9E3779B97F4A7C15L));
      int nodes = play(provider, demands, seed);
      bought += nodes;
      fewest += demands.fewestNodes();
      worst = Math.max(worst, (double) nodes / demands.fewestNodes());
    }
    System.err.printf(
        "%s: %d GPUs bought, %d would do, at worst %.3f times as many%n",
        provider, bought * GPUS_PER_NODE, fewest * GPUS_PER_NODE, worst);
    assertThat(bought).isBetween(fewest, fewest * 11 / 10);
  }

  /** With an odd seed, the demand comes over five minutes, while nodes boot. */
  private static int play(String provider, Demands demands, int seed) {
    Cloud cloud = new Cloud(provider).with(node("n", GPUS_PER_NODE).gpuMemory(40_000), 999);
    cloud.given(
        gpuClass("x"),
        budget("tight").limit("total", TIGHT_LIMIT),
        budget("none").limit("total", GPUS_PER_NODE - 1));
    for (int i = 0; i < demands.objects.size(); i++) {
      cloud.given(demands.objects.get(i));
      if (seed % 2 == 1 && i % 10 == 9) {
        cloud.run(Duration.ofSeconds(25));
      }
    }
    cloud.runMinutes(8);
    assertThat(demands.pods).as("seed %d", seed).allMatch(pod -> cloud.world.pin(pod) != null);
    assertThat(cloud.custom.names(CustomStore.CLAIM))
        .allMatch(claim -> cloud.state(claim).startsWith("Bound"));
    Set<String> overBudget =
        cloud.world.store.pods.keySet().stream()
            .map(cloud.world::fact)
            .filter(PodFact::awaitsRelease)
            .map(PodFact::uid)
            .collect(Collectors.toSet());
    assertThat(overBudget).hasSize(2 * TIGHT_LIMIT + 4);
    assertThat(cloud.world.logged(Command.PutPlaceholder.class))
        .as("seed %d", seed)
        .noneMatch(put -> overBudget.contains(put.placeholder().waiter()));
    return cloud.provider.bought();
  }
}
