package dev.berth.plan;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.berth.testing.Cli;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Two tenants on one node of two GPUs. The figures can be worked out by hand. */
class TenantReplayTest {
  private static final String HEAD =
      "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,creation_time,deletion_time\n";

  @TempDir Path dir;

  private Cli replay(String pods, String... flags) throws IOException {
    Stream<String> files =
        Stream.of(
            "replay",
            "-o=json",
            "--nodes="
                + Files.writeString(
                    dir.resolve("nodes.csv"),
                    "sn,cpu_milli,memory_mib,gpu,model\na,8000,1000,2,T4\n"),
            "--pods=" + Files.writeString(dir.resolve("pods.csv"), HEAD + pods));
    return Cli.run(Stream.concat(files, Stream.of(flags)).toArray(String[]::new));
  }

  /** One tenant has two pods of two hours. The other's pod of one hour comes after 40 minutes. */
  @Test
  void eachSetUpDelaysAnotherPod() throws IOException {
    Path plot = dir.resolve("plot.svg");
    JsonArray setUps =
        replay(
                "a1,1,0,1,1000,,0,7200\na2,1,0,1,1000,,0,7200\nb1,2,0,1,1000,,2400,6000\n",
                "--tenants=2",
                "--plot=" + plot)
            .json()
            .getJsonArray("setUps");

    // a2 waits two hours; b1 waits 80 minutes; b1 waits 30 s, and a2 loses 10 minutes and waits for
    // b1.
    assertThat(setUps.stream().map(JsonObject.class::cast))
        .extracting(
            each -> each.getString("setUp"),
            each -> each.getDouble("meanDelayMinutes"),
            each -> each.getDouble("rightfulWaitP99Minutes"),
            each -> each.getDouble("victimsPer100Pods"),
            each -> each.getDouble("workLostPercent"))
        .containsExactly(
            tuple("limits", 40.0, 0.0, 0.0, 0.0),
            tuple("no budgets", 26.6667, 80.0, 0.0, 0.0),
            tuple("guarantees", 23.6667, 0.5, 33.3333, 3.3333));
    assertThat(Files.readString(plot)).startsWith("<svg").contains("guarantees");
  }

  @Test
  void aPodThatIsLargerThanATenantsLimitIsCountedAsNeverStarted() throws IOException {
    assertThat(
            replay("a1,1,0,2,1000,,0,60\n", "--tenants=2").json().getJsonArray("setUps").stream()
                .map(each -> ((JsonObject) each).getInteger("neverStarted")))
        .containsExactly(1, 0, 0);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
    --tenants=0 | --tenants must be from 1
    --fold-days=7 | need --tenants
    --tenants=2 --from-day=9 | from day 9 on
    """)
  void badFlagsAreRefused(String flags, String cause) throws IOException {
    assertThat(replay("a1,1,0,1,1000,,0,60\n", flags.split(" ", -1)))
        .matches(run -> run.code() != 0 && run.err().contains(cause));
  }
}
