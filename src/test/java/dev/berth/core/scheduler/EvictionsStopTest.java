package dev.berth.core.scheduler;

import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.Custom.gpuClass;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.GangNames;
import dev.berth.api.Names;
import dev.berth.core.commands.Command;
import dev.berth.core.model.Resources;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.preemption.Cause;
import dev.berth.core.model.preemption.PreemptionRecord;
import dev.berth.kube.kinds.PreemptionJson;
import dev.berth.testing.Custom;
import dev.berth.testing.Promises;
import dev.berth.testing.TestPod;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Seeded small clusters in which nothing arrives or finishes once they are set up, and each victim
 * waits again. Nothing lags here, so each eviction can be judged by a count of its own.
 */
class EvictionsStopTest {
  /** More can be played with {@code -Dclusters=N}. */
  private static final int CLUSTERS = Integer.getInteger("clusters", 200);

  private static final List<String> TEAMS = List.of("a", "b", "c", "d");

  /** The cause for each victim. */
  private record Result(List<String> causes, boolean roomLost) {}

  @Test
  void evictionsStopAndNoGuaranteeIsLeftLent() {
    List<Result> results =
        IntStream.range(0, CLUSTERS).parallel().mapToObj(EvictionsStopTest::play).toList();
    assertThat(results.stream().flatMap(each -> each.causes().stream()))
        .contains("Reclaim", "FairShare", "Priority", "Move");
    // Several preemptions on one node can still get in each other's way.
    long lost = results.stream().filter(Result::roomLost).count();
    assertThat(lost)
        .as("clusters in which a preemption lost its room")
        .isLessThanOrEqualTo(CLUSTERS / 1000);
    System.err.printf(
        "%d clusters: %d victims, at most %d in one; room was lost in %d%n",
        CLUSTERS,
        results.stream().mapToInt(each -> each.causes().size()).sum(),
        results.stream().mapToInt(each -> each.causes().size()).max().orElse(0),
        lost);
  }

  /** Longer runs found these. */
  @ParameterizedTest(name = "{0}")
  @CsvSource({
    "small waiters that plan on one GPU count it once, 20",
    "a check counts the waiters that need no victim, 115",
    "a gang grows in no better tier than its minimum, 697",
    "a waiter does not evict in one pool and start in another in a lower tier, 4010",
    "a record that is edited as it begins is still checked, 2231",
    "a record that has changed its tier stays deleted, 3492",
    "waiters do not swap the GPUs that they have planned on, 5607",
    "a victim's budget is counted on after its waiter has started, 7846",
    "a gang that has grown plans again, 7551",
    "a new slot takes in no victim that is still ending, 6387"
  })
  void rareClustersComeToRest(String what, int seed) {
    assertThat(play(seed))
        .as(what)
        .matches(result -> !result.causes().isEmpty() && !result.roomLost());
  }

  private static Result play(int seed) {
    try {
      return new Cluster(new Random(seed * 0x9E3779B97F4A7C15L)).play(seed % 8 == 5);
    } catch (AssertionError | RuntimeException e) {
      throw new AssertionError("cluster with seed " + seed, e);
    }
  }

  private static final class Cluster extends FairWorld {
    private final Random random;
    private final Map<String, Integer> guarantees = new HashMap<>();
    private final Map<String, Long> gpusOf = new HashMap<>();

    /** Whether it has only single pods of whole GPUs, one pool, and no tree and no limit. */
    private final boolean plain;

    private int judged;

    /** A gang that has grown may plan to grow again at once, which rewrites its record. */
    private final Set<String> evicting = new HashSet<>();

    private final Map<String, Instant> plannedAgain = new HashMap<>();

    Cluster(Random random) {
      super(List.of("fairness.minRunTime=" + (random.nextBoolean() ? "0s" : "2m")));
      this.random = random;
      plain = random.nextInt(3) == 0;
    }

    Result play(boolean fragmented) {
      setUp();
      if (fragmented && !plain) {
        fragment();
      }
      for (String team : TEAMS) {
        IntStream.range(0, random.nextInt(6)).forEach(i -> submit(team, team + i));
        watch(Duration.ofSeconds(1));
      }
      int quiet = 0;
      for (int round = 0; quiet < 4; round++) {
        assertThat(round).as("rounds of evictions: %s", world.victims).isLessThan(60);
        int before = world.victims.size();
        runOutWatching();
        watch(Duration.ofMinutes(3));
        quiet = world.victims.size() == before ? quiet + 1 : 0;
      }
      assertThat(records()).isEmpty();
      // A gang that grows can itself be evicted meanwhile.
      List<String> abandoned =
          world.logged(Command.Announce.class).stream()
              .filter(event -> event.reason().equals(Command.Announce.ABANDONED))
              .map(Command.Announce::message)
              .filter(message -> !message.contains("waits for something other than room"))
              .toList();
      assertThat(abandoned).allMatch(message -> message.contains("room was lost"));
      assertThat(Promises.brokenAmong(world.store.nodes.values(), world.store.pods.values()))
          .isEmpty();
      noPromiseIsBroken();
      if (plain) {
        checkNoGuaranteeIsLent();
      }
      return new Result(List.copyOf(world.victims.values()), !abandoned.isEmpty());
    }

    /**
     * Fills the nodes with movable pods that are guaranteed their GPUs, ends one or more on each,
     * and lets a large pod wait.
     */
    private void fragment() {
      custom.put(
          budget("m").guaranteed(12).guaranteed("class/k0", 8).guaranteed("class/k1", 4).build());
      IntStream.range(0, 12)
          .forEach(
              i ->
                  create(
                      "m" + i,
                      again ->
                          ofReplicaSet(
                              pod(again).in("m").gpus(1).annotated(Names.MOVABLE, "true"),
                              "m" + i)));
      settle();
      Set<String> opened = new HashSet<>();
      IntStream.range(0, 12)
          .mapToObj(i -> "m" + i)
          .filter(
              name ->
                  world.pin(name) == null || opened.add(world.pin(name)) || random.nextInt(8) == 0)
          .toList()
          .forEach(world.store::deletePod);
      settle();
      int gpus = 2 + random.nextInt(2);
      create("large", again -> pod(again).in("m").gpus(gpus));
      watch(Duration.ofMinutes(5));
    }

    private void setUp() {
      boolean classes = !plain && random.nextBoolean();
      for (int i = 0; i < 1 + random.nextInt(3); i++) {

        world.add(
            node("n" + i, 2 + random.nextInt(3)).inRack("a" + i / 2).labelled("kind", "k" + i % 2));
      }
      Stream.of("k0", "k1")
          .filter(name -> classes)
          .forEach(name -> custom.put(gpuClass(name).selecting("kind", name).build()));
      for (int i = 0; i < TEAMS.size(); i++) {
        String team = TEAMS.get(i);
        guarantees.put(team, random.nextInt(4));
        Custom budget =
            budget(team)
                .weight(1 + random.nextInt(3))
                .guaranteed(
                    classes ? "class/k" + random.nextInt(2) : Resources.GPU, guarantees.get(team));
        if (!plain && i > 0 && random.nextBoolean()) {
          budget.spec("parent", TEAMS.get(random.nextInt(i)));
        }
        custom.put(
            (!plain && random.nextInt(3) == 0
                    ? budget.limit("total", 2 + random.nextInt(5))
                    : budget)
                .build());
      }
    }

    private void submit(String team, String name) {
      int priority = random.nextInt(3);
      int kind = plain ? 0 : random.nextInt(8);
      int gpus = 1 + random.nextInt(kind == 0 ? 3 : 2);
      String fraction = "0." + (2 + random.nextInt(7));
      String minimum = Integer.toString(1 + random.nextInt(3));
      for (int rank = 0; rank < (kind < 6 ? 1 : 3); rank++) {
        create(
            kind < 6 ? name : name + "-" + rank,
            again -> {
              TestPod pod = ofReplicaSet(pod(again).in(team).priority(priority), name);
              return switch (kind) {
                case 1, 2 ->
                    pod.fraction(fraction).annotated(Names.MOVABLE, Boolean.toString(kind == 2));
                case 3 -> pod.gpus(1).annotated(Names.MOVABLE, "true");
                case 4 -> pod.gpus(1).annotated(Names.PREEMPTIBLE, "false");
                case 6 -> pod.gpus(1).inGang(name, 3).requiring("rack");
                case 7 -> pod.gpus(1).inGang(name, 3).annotated(GangNames.MIN_MEMBERS, minimum);
                default -> pod.gpus(gpus);
              };
            });
      }
    }

    private void runOutWatching() {
      replaceVictims();
      judge();
      world.victims.keySet().stream()
          .filter(world.store.pods::containsKey)
          .toList()
          .forEach(
              name -> {
                replaceVictims();
                world.store.deletePod(name);
              });
      watch(Duration.ofSeconds(3));
    }

    /** A victim ends within its grace. */
    private void watch(Duration time) {
      if (world.victims.keySet().stream().noneMatch(world.store.pods::containsKey)) {
        world.pass(time);
      }
      settle();
      judge();
    }

    /** Judges the records that have begun since the last call. */
    private void judge() {
      List<Command.WritePreemption> writes = world.logged(Command.WritePreemption.class);
      for (Command.WritePreemption write : writes.subList(judged, writes.size())) {
        if (plain && write.grounds() != null) {
          judge(write.record());
        }
        if (write.record() != null && write.record().evicting()) {
          evicting.add(write.name());
        } else if (evicting.remove(write.name()) && write.record() != null) {
          plannedAgain.put(write.name(), world.now());
        }
      }
      judged = writes.size();
      Instant overdue = world.now().minus(Duration.ofMinutes(2 + 2 + 2));
      assertThat(custom.names(CustomStore.PREEMPTION))
          .as("records that outlast the least run time, the grace and two minutes")
          .allMatch(
              name ->
                  PreemptionJson.read(custom.get(CustomStore.PREEMPTION, name))
                          .created()
                          .isAfter(overdue)
                      || plannedAgain.getOrDefault(name, overdue).isAfter(overdue));
    }

    /** With whole GPUs and no limits, a victim of another team is there only for its room. */
    private void judge(PreemptionRecord record) {
      long needed = record.room().get(0).demand().requests().get(Resources.GPU);
      List<Long> others =
          record.victims().stream()
              .filter(victim -> victim.cause() != Cause.PRIORITY)
              .map(victim -> gpusOf.get(victim.unit().name()))
              .toList();
      long evicted = others.stream().mapToLong(Long::longValue).sum();
      assertThat(others).as("victims of %s", record).allMatch(gpus -> evicted - gpus < needed);
    }

    @Override
    void create(String name, Function<String, TestPod> template) {
      super.create(name, template);
      gpusOf.put(name, world.fact(name).demand().requests().get(Resources.GPU));
    }

    /** The pods that fit their team's guarantee, by priority and then by release. */
    private List<PodFact> guaranteed(String team) {
      List<PodFact> marked = new ArrayList<>();
      running().stream()
          .map(world::fact)
          .filter(pod -> pod.ref().namespace().equals(team))
          .sorted(
              Comparator.comparingInt((PodFact pod) -> -pod.priority())
                  .thenComparing(PodFact::started))
          .forEach(
              pod -> {
                if (gpus(marked.stream()) + gpusOf.get(pod.ref().name()) <= guarantees.get(team)) {
                  marked.add(pod);
                }
              });
      return marked;
    }

    private long gpus(Stream<PodFact> pods) {
      return pods.mapToLong(pod -> gpusOf.get(pod.ref().name())).sum();
    }

    /**
     * No pod of one GPU that fits its guarantee waits while a team that is beyond its own runs one
     * that does not, outside a hold.
     */
    private void checkNoGuaranteeIsLent() {
      Set<String> held =
          world.store.pods.values().stream()
              .map(pod -> pod.getMetadata().getAnnotations().get(Names.HOLD))
              .filter(Objects::nonNull)
              .collect(Collectors.toSet());
      for (PodFact waiter :
          world.store.pods.keySet().stream()
              .map(world::fact)
              .filter(PodFact::awaitsRelease)
              .toList()) {
        String team = waiter.ref().namespace();
        if (gpusOf.get(waiter.ref().name()) == 1
            && gpus(guaranteed(team).stream()) < guarantees.get(team)) {
          assertThat(
                  running().stream()
                      .map(world::fact)
                      .filter(
                          pod ->
                              !pod.ref().namespace().equals(team)
                                  && !held.contains(pod.scheduling().pin())))
              .as("what runs while %s waits", waiter.ref())
              .allMatch(pod -> guaranteed(pod.ref().namespace()).contains(pod));
        }
      }
    }
  }
}
