package dev.berth.bench;

import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;

import dev.berth.api.KaiNames;
import dev.berth.api.Names;
import dev.berth.config.Settings;
import dev.berth.core.commands.Command;
import dev.berth.core.commands.Outcome;
import dev.berth.core.model.Change;
import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Owner;
import dev.berth.core.model.Ref;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.Phase;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.pod.PodSeen;
import dev.berth.core.scheduler.Scheduler;
import dev.berth.kube.convert.ClusterFacts;
import dev.berth.kube.convert.PodFacts;
import dev.berth.testing.TestNode;
import dev.berth.testing.TestPod;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A placer on identical nodes, whose commands are taken to succeed. */
final class Core {
  /** A mix of sizes, as pods with Berth's gate. */
  static final List<PodFact> MIX =
      Stream.of(
              pod("p").gpus(1),
              pod("p").gpus(1),
              pod("p").gpus(2),
              pod("p").gpus(4),
              sharer("0.25"),
              sharer("0.5"),
              sharer("0.7"))
          .flatMap(
              pod ->
                  Stream.of("2", "4")
                      .map(cpu -> gated(pod.limit("cpu", cpu).limit("memory", "16Gi"))))
          .toList();

  private static final Instant NOW = Instant.parse("2030-01-01T00:00:00Z");

  final Scheduler scheduler;
  final Random random = new Random(1);

  /** The uids of the pods that have been given a node, oldest first. */
  final Deque<String> placed = new ArrayDeque<>();

  private final Map<String, PodSeen> pods = new HashMap<>();
  private long count;

  Core(int nodes, String... assignments) {
    Settings settings =
        Settings.load(
            null, Stream.concat(Stream.of(TestNode.LEVELS), Stream.of(assignments)).toList());
    scheduler = new Scheduler(settings.rules(), settings.policy(), () -> NOW, () -> "g" + ++count);
    IntStream.range(0, nodes).forEach(i -> scheduler.apply(Change.seen(host(i))));
  }

  /** With 8 GPUs, 16 to a rack and 256 to a block. */
  static NodeFact host(int number) {
    return ClusterFacts.node(
        node("n" + number, 8)
            .labelled("block", "b" + number / 256)
            .labelled("rack", "r" + number / 16)
            .build());
  }

  static PodFact gated(TestPod pod) {
    return PodFacts.of(pod.spec("schedulingGates: [{name: " + Names.GATE + "}]").build());
  }

  /** Adds a pod like this one. It has an owner of its own, and one of 20 tenants. */
  void arrive(PodFact like, Demand demand) {
    arrive(like, demand, "t" + (count + 1) % 20);
  }

  void arrive(PodFact like, Demand demand, String tenant) {
    String uid = "uid" + ++count;
    PodSeen seen =
        new PodSeen(
            new PodFact(
                new Ref(ObjectKind.POD, uid, new Key(tenant, uid)),
                NOW.plusNanos(count),
                0,
                Map.of(),
                new Owner("batch/v1", "Job", uid, uid),
                Phase.PENDING,
                "",
                null,
                like.scheduling(),
                demand,
                like.sharing(),
                like.use(),
                null,
                null,
                null,
                null,
                Map.of()),
            "1",
            null,
            null,
            List.of(),
            false);
    pods.put(uid, seen);
    scheduler.apply(Change.seen(seen));
  }

  void endOldest() {
    scheduler.apply(Change.gone(pods.remove(placed.remove())));
  }

  /** Returns how many pods were given a node. */
  int settle() {
    int before = placed.size();
    scheduler.work(Integer.MAX_VALUE);
    for (Command command : scheduler.drain()) {
      if (command instanceof Command.Release release) {
        placed.add(release.attempt().pod().uid());
      } else if (command instanceof Command.Prepare prepare) {
        placed.add(prepare.attempt().pod().uid());
      } else if (command instanceof Command.RosterChanged changed && changed.roster().isEmpty()) {
        scheduler.apply(new Outcome.GroupRetired(changed.roster().group()));
      }
    }
    return placed.size() - before;
  }

  static void require(boolean condition, String otherwise) {
    if (!condition) {
      throw new IllegalStateException(otherwise);
    }
  }

  private static TestPod sharer(String fraction) {
    return pod("p").fraction(fraction).annotated(KaiNames.SHARED_MAP, "p-shared-gpu");
  }
}
