package dev.berth.core.placement;

import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.core.facts.Resources;
import dev.berth.core.ledger.Group;
import dev.berth.core.ledger.NodeAccount;
import dev.berth.testing.Promises;
import dev.berth.testing.TestNode;
import dev.berth.testing.TestPod;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Seeded histories of pods, node changes, lagging watches, failed writes and restarts. */
class RandomHistoriesTest {
  private static final int HISTORIES = 2000;
  private static final int STEPS = 120;

  @Test
  void thePromisesHoldAfterEveryStepAndTheSumsEqualARecount() {
    long releases = 0;
    long waits = 0;
    for (int seed = 0; seed < HISTORIES; seed++) {
      History history = new History(new Random(seed));
      try {
        history.play();
      } catch (AssertionError | RuntimeException e) {
        throw new AssertionError("history with seed " + seed, e);
      }
      releases += history.world.logged(Command.Release.class).size();
      waits += history.waitsAtRest;
    }
    assertThat(releases).as("the histories release pods").isGreaterThan(5L * HISTORIES);
    assertThat(waits).as("and leave some waiting").isGreaterThan(HISTORIES / 2);
  }

  private static final class History {
    final Random random;
    final World world = new World();
    final Store store = world.store;
    int names;
    int waitsAtRest;

    History(Random random) {
      this.random = random;
    }

    void play() {
      IntStream.range(0, 3).forEach(i -> world.add(nodeNumber(i)));
      for (int step = 0; step < STEPS; step++) {
        long before = store.version;
        step();
        if (store.version != before) {
          assertThat(Promises.brokenAmong(store.nodes.values(), store.pods.values())).isEmpty();
        }
      }
      for (int i = 0; i < 4; i++) {
        world.settle().pass(Duration.ofMinutes(20));
      }
      world.settle();
      assertThat(Promises.brokenAmong(store.nodes.values(), store.pods.values())).isEmpty();
      checkAtRest();
    }

    private void step() {
      int roll = random.nextInt(100);
      if (roll < 20) {
        world.add(newPod());
      } else if (roll < 26) {
        pick(store.pods.keySet()).ifPresent(this::end);
      } else if (roll < 29) {
        TestNode node = nodeNumber(random.nextInt(4));
        world.add(random.nextInt(3) == 0 ? node.cordoned() : node);
      } else if (roll < 30) {
        world.restart();
      } else if (roll < 33) {
        world.pass(Duration.ofSeconds(random.nextInt(90))).decide();
      } else if (roll < 58) {
        pick(store.unheard.values())
            .ifPresent(watch -> world.hear(watch, random.nextInt(watch.size() + 1)));
        world.decide();
      } else if (roll < 62) {
        world.sync();
      } else if (roll < 66) {
        pick(world.pending).ifPresent(this::fail);
      } else {
        pick(world.pending).ifPresent(world::carryOut);
      }
    }

    private void end(String name) {
      switch (random.nextInt(3)) {
        case 0 -> store.edit(name, pod -> pod.getStatus().setPhase("Failed"));
        case 1 -> store.edit(name, pod -> pod.getMetadata().setDeletionTimestamp(store.stamp()));
        default -> store.deletePod(name);
      }
    }

    private void fail(Command command) {
      if (command instanceof Command.Release release) {
        world.answer(command, new Outcome.Failed(release.attempt().id(), "refused"));
      } else if (command instanceof Command.RollBack undo) {
        world.answer(command, new Outcome.Failed(undo.attempt(), "refused"));
      } else if (command instanceof Command.Prepare prepare) {
        Attempt attempt = prepare.attempt();
        world.answer(
            command,
            new Outcome.NotReserved(attempt.id(), attempt.placed().groups().get(0), "timed out"));
      }
    }

    private void checkAtRest() {
      waitsAtRest = world.placer.summary().waitingByReason().size();
      Placer fresh = world.recount();
      for (NodeAccount node : world.placer.ledger().nodes()) {
        assertThat(sums(node)).as(node.name()).isEqualTo(sums(fresh.ledger().node(node.name())));
      }
      assertThat(world.placer.ledger().charged("team")).isEqualTo(fresh.ledger().charged("team"));
      assertThat(world.placer.summary().attemptsInFlight()).isZero();
      for (String name : store.pods.keySet()) {
        assertThat(world.notice(name) != null)
            .as(name + " has a condition")
            .isEqualTo(world.fact(name).awaitsRelease());
      }
      // A group whose reservation failed stays closed, which a new process cannot know.
      if (world.placer.ledger().nodes().stream()
          .flatMap(node -> node.groups().stream())
          .noneMatch(Group::closed)) {
        fresh.work(Integer.MAX_VALUE);
        assertThat(fresh.drain())
            .as("a new process finds nothing to do or say")
            .allMatch(Command.RosterChanged.class::isInstance);
      }
      List.copyOf(store.pods.keySet()).stream()
          .filter(name -> !world.reservations().contains(name))
          .forEach(store::deletePod);
      assertThat(world.settle().reservations()).isEmpty();
      assertThat(world.placer.ledger().nodes())
          .allMatch(node -> node.used(Resources.PODS) == 0 && node.groups().isEmpty());
    }

    private static List<Object> sums(NodeAccount node) {
      return List.of(
          node.used(Resources.GPU),
          node.used(Resources.CPU),
          node.used(Resources.PODS),
          node.groups().stream()
              .map(group -> group.id() + "=" + group.room(1000).stripTrailingZeros())
              .toList());
    }

    private static TestNode nodeNumber(int i) {
      return node("n" + i, i + 1).gpuMemory(8000L * (i + 1)).has("cpu", "8").has("pods", "8");
    }

    private TestPod newPod() {
      TestPod pod = pod("p" + names++).limit("cpu", Integer.toString(random.nextInt(3)));
      return switch (random.nextInt(4)) {
        case 0 -> pod.gpus(1 + random.nextInt(2));
        case 1 -> pod.memory(1000 * (1 + random.nextInt(9)));
        case 2 -> pod.fraction("0." + (1 + random.nextInt(9))).devices(2);
        default -> pod.fraction("0." + (1 + random.nextInt(9)));
      };
    }

    private <T> Optional<T> pick(Collection<T> items) {
      return items.isEmpty()
          ? Optional.empty()
          : items.stream().skip(random.nextInt(items.size())).findFirst();
    }
  }
}
