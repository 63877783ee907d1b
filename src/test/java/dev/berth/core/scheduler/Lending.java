package dev.berth.core.scheduler;

import dev.berth.api.Names;
import dev.berth.testing.Custom;
import dev.berth.testing.TestPod;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.UnaryOperator;

/**
 * Gives a history's tenants guarantees and allowances, and its pods priorities and terms, and ends
 * its victims.
 */
final class Lending {
  private final World world;
  private final Random random;

  Lending(World world, Random random) {
    this.world = world;
    this.random = random;
  }

  static List<String> settings(long seed) {
    return List.of(
        "fairness.minRunTime=" + (seed % 3 == 0 ? "2m" : "0s"),
        "fairness.turn=" + (seed % 7 == 0 ? "3m" : "0s"));
  }

  /** The second tenant is now and then an outsider. */
  void begin() {
    guarantee("team");
    if (random.nextInt(4) > 0) {
      guarantee("other");
    }
  }

  void step() {
    int roll = random.nextInt(40);
    if (roll == 0) {
      guarantee("team");
    } else if (roll == 1) {
      world.store.custom.edit(
          CustomStore.BUDGET,
          "team",
          budget ->
              Custom.put(
                  budget, random.nextBoolean() ? "300m" : 1000, "spec", "allowance", "gpuHours"));
    } else if (roll < 10) {
      endVictims();
    }
  }

  void endVictims() {
    world.victims.keySet().stream()
        .filter(name -> world.store.pods.containsKey(name) && world.fact(name).terminating())
        .forEach(world.store::deletePod);
  }

  /** The same for all pods of one gang. */
  UnaryOperator<TestPod> next() {
    int priority = random.nextInt(3);
    int kind = random.nextInt(8);
    return pod ->
        switch (kind) {
          case 0 -> pod.annotated(Names.PREEMPTIBLE, "false");
          case 1, 2 -> pod.annotated(Names.RUN_TIME, (2 + 9 * priority) + "m");
          case 3, 4 -> FairWorld.ofReplicaSet(pod.annotated(Names.MOVABLE, "true"), "movers");
          default -> pod.priority(priority);
        };
  }

  private void guarantee(String tenant) {
    world.store.custom.edit(
        CustomStore.BUDGET,
        tenant,
        budget ->
            Custom.put(
                budget,
                Map.of(
                    "weight",
                    1 + random.nextInt(3),
                    "guarantee",
                    Map.of("class/even", random.nextInt(4), "class/odd", random.nextInt(3))),
                "spec",
                "fairShare"));
  }
}
