package dev.berth.plan;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.berth.core.planning.SchedulerConfig;
import dev.berth.testing.Cli;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ReplayTest {
  private static final String NODES =
      "sn,cpu_milli,memory_mib,gpu,model\na,8000,1000,2,T4\nb,8000,1000,1,A10\n";
  private static final String PODS =
      "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,creation_time,deletion_time\n";
  private static final SchedulerConfig RULES = Replay.RULES;

  @TempDir Path dir;

  private Cli replay(String nodes, String pods, String... flags) throws IOException {
    Stream<String> files =
        Stream.of(
            "replay",
            "-o",
            "json",
            "--log",
            dir.resolve("log").toString(),
            "--nodes",
            Files.writeString(dir.resolve("nodes.csv"), nodes).toString(),
            "--pods",
            Files.writeString(dir.resolve("pods.csv"), pods).toString());
    return Cli.run(Stream.concat(files, Stream.of(flags)).toArray(String[]::new));
  }

  @Test
  void theLogNamesEachPodsNodeAndCards() throws IOException {
    JsonObject result =
        replay(
                NODES,
                PODS
                    + "two,0,0,2,1000,,0,0\n\"a,b\",0,0,1,600,A10|P4,0,0\nlate,0,0,1,500,,0,0\ncpu,9000,0,0,0,,0,0\n",
                "--plot",
                dir.resolve("p.svg").toString())
            .json();
    assertThat(Files.readString(dir.resolve("log")))
        .isEqualTo("pod,node,cards\ntwo,a,0|1\n\"a,b\",b,0\nlate,,\ncpu,,\n");
    assertThat(result.getMap())
        .containsEntry("placed", 2)
        .containsEntry("refused", 2)
        .containsEntry("allocatedPercent", 86.6667);
    assertThat(Files.readString(dir.resolve("p.svg"))).contains(">tight<", ">spread<", "<polyline");
  }

  @Test
  void inATimedReplayAPodWaitsUntilAnotherLeaves() throws IOException {
    JsonObject result =
        replay(NODES, PODS + "second,0,0,2,1000,,10,20\nfirst,0,0,2,1000,,0,100\n", "--timed")
            .json();
    assertThat(result.getMap()).containsEntry("placed", 2).containsEntry("waited", 1);
    assertThat(result.getJsonObject("waitSeconds").getInteger("max")).isEqualTo(90);
  }

  @Test
  void columnsAreFoundByNameHoweverASpreadsheetSavedThem() throws IOException {
    String pods =
        "\uFEFFMy pods\r\n\r\nGPU_milli;Name;num_gpu;memory_mib;cpu_milli\r\n500.0; p ;1;0;0\r\n;;;;\r\n";
    assertThat(replay(NODES, pods).json().getInteger("placed")).isOne();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      pods.csv:2: cpu_milli is "1.000"    | p,1.000,0,1,1000,,0,0
      pods.csv:2: gpu_milli is "1001"     | p,0,0,1,1001,,0,0
      pods.csv:2: num_gpu is "-1"         | p,0,0,-1,1,,0,0
      pods.csv:2: num_gpu is 1, so        | p,0,0,1,0,,0,0
      pods.csv:2: has 9 cells             | p,1,000,0,1,1000,,0,0
      pods.csv: has no pods               | ,,
      """)
  void aBadRowIsRefusedWithItsLine(String message, String row) throws IOException {
    Cli run = replay(NODES, PODS + row);
    assertThat(run.code()).isEqualTo(2);
    assertThat(run.err()).contains(message);
  }

  /** Checks each arrival against cards that are kept here, with none of the ledger's code. */
  @ParameterizedTest
  @ValueSource(strings = {"tight", "fgd", "best-fit", "spread"})
  void noCardIsOverfilledAndNoPodThatFitsIsRefused(String policy) {
    for (int seed = 0; seed < 20; seed++) {
      Random random = Arrivals.random(seed);
      List<Trace.Node> nodes =
          IntStream.range(0, 12)
              .mapToObj(
                  i ->
                      new Trace.Node(
                          "n" + i,
                          8000L * (1 + random.nextInt(8)),
                          64,
                          1 << random.nextInt(4),
                          "m" + i % 3))
              .toList();
      List<Trace.Pod> pods =
          IntStream.range(0, 150)
              .mapToObj(
                  i -> {
                    int gpus = List.of(0, 1, 1, 1, 1, 2, 4).get(random.nextInt(7));
                    int milli =
                        gpus == 0 ? 0 : random.nextBoolean() ? 1000 : 10 * (1 + random.nextInt(99));
                    return new Trace.Pod(
                        "p" + i,
                        1000L * random.nextInt(6),
                        random.nextInt(12),
                        gpus,
                        milli,
                        i % 5 == 0 ? List.of("m1") : List.of(),
                        0,
                        0,
                        true,
                        false);
                  })
              .toList();
      check(
          nodes,
          pods,
          Replay.run(new Trace(nodes, pods), pods, RULES, policy, seed, false, done -> {}));
    }
  }

  @Test
  void onAlibabasTraceTightIsAheadOfTheBaselinesAndTheyAreWhereThePaperHasThem() {
    Path folder = Path.of("../shared/upstream/alibaba-2023");
    assumeTrue(Files.exists(folder), "skipped: the trace is not at " + folder);
    Trace trace =
        Trace.read(
            folder.resolve("openb_node_list_gpu_node.csv"),
            folder.resolve("openb_pod_list_default.csv"),
            false);
    List<Trace.Pod> pods =
        Arrivals.inflated(trace.pods(), trace.capacityMilli() * 13 / 10, Arrivals.random(42));
    ToDoubleFunction<String> score =
        policy -> Replay.run(trace, pods, RULES, policy, 42, false, done -> {}).allocatedPercent();
    assertThat(score.applyAsDouble("best-fit")).isBetween(92.78, 93.38);
    assertThat(score.applyAsDouble("fgd")).isBetween(95.09, 95.69);
    assertThat(score.applyAsDouble("tight")).isBetween(96.2, 96.6);
  }

  private static void check(List<Trace.Node> nodes, List<Trace.Pod> pods, Replay.Result result) {
    Map<String, long[]> free = new HashMap<>();
    nodes.forEach(
        node ->
            free.put(
                node.name(),
                LongStream.concat(
                        LongStream.of(node.cpuMilli(), node.memoryMib()),
                        LongStream.generate(() -> 1000).limit(node.gpus()))
                    .toArray()));
    for (int i = 0; i < pods.size(); i++) {
      Trace.Pod pod = pods.get(i);
      Replay.Arrival arrival = result.arrivals().get(i);
      List<String> fitting =
          nodes.stream()
              .filter(node -> pod.models().isEmpty() || pod.models().contains(node.model()))
              .map(Trace.Node::name)
              .filter(
                  name ->
                      free.get(name)[0] >= pod.cpuMilli() && free.get(name)[1] >= pod.memoryMib())
              .filter(
                  name ->
                      LongStream.of(free.get(name))
                              .skip(2)
                              .filter(room -> room >= pod.milli())
                              .count()
                          >= pod.gpus())
              .toList();
      if (!fitting.isEmpty() || !arrival.node().isEmpty()) {
        assertThat(arrival.node()).as("%s", pod).isIn(fitting);
        assertThat(arrival.cards()).hasSize(pod.gpus()).doesNotHaveDuplicates();
        long[] room = free.get(arrival.node());
        room[0] -= pod.cpuMilli();
        room[1] -= pod.memoryMib();
        arrival.cards().forEach(card -> assertThat(room[2 + card] -= pod.milli()).isNotNegative());
      }
    }
  }
}
