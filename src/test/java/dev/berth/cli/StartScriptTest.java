package dev.berth.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.testing.Tools;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The image's entry point, with scripts in place of java and nproc. */
class StartScriptTest {
  @TempDir Path dir;

  @ParameterizedTest
  @CsvSource({
    "2, max, false",
    "4, max, true",
    "64, 200000, false",
    "64, 50000, false",
    "64, 400000, true",
    "2, 800000, false"
  })
  void theOptimisingCompilerNeedsFourCpus(int cpus, String quota, boolean on) throws IOException {
    program("nproc", "echo " + cpus);
    program("java", "printf '%s|' \"$@\"");
    Path limit = Files.writeString(dir.resolve("cpu.max"), quota + " 100000\n");
    assertThat(
            Tools.run(
                Path.of("/usr/bin/env"),
                "",
                List.of(
                    "PATH=" + dir,
                    "BERTH_CPU_MAX_FILE=" + limit,
                    "/bin/sh",
                    "conf/start",
                    "why",
                    "a b")))
        .contains(
            "@conf/jvm.options|"
                + (on ? "-XX:TieredStopAtLevel=4|-Dberth.optimising=true|" : "")
                + "-jar|conf/berth.jar|why|a b|");
  }

  private void program(String name, String body) throws IOException {
    Files.setPosixFilePermissions(
        Files.writeString(dir.resolve(name), "#!/bin/sh\n" + body + "\n"),
        PosixFilePermissions.fromString("rwx------"));
  }
}
