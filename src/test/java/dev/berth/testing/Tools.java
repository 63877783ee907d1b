package dev.berth.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Programs that some tests need. Such a test skips where one is missing, and says how to get it.
 */
public final class Tools {
  private Tools() {}

  public static Path find(String name) {
    Optional<Path> found =
        Stream.of(System.getenv().getOrDefault("PATH", "").split(File.pathSeparator, -1))
            .map(folder -> Path.of(folder, name))
            .filter(Files::isExecutable)
            .findFirst();
    require(found.isPresent(), name + " is not on PATH; on Debian, .ci/run installs it");
    return found.orElseThrow();
  }

  /** Skips the test unless this holds. */
  public static void require(boolean condition, String otherwise) {
    if (!condition) {
      System.err.println("skipped: " + otherwise);
    }
    assumeTrue(condition, "skipped: " + otherwise);
  }

  /** What a program prints. It must succeed. */
  public static String run(Path program, String input, List<String> arguments) {
    try {
      Process process =
          new ProcessBuilder(
                  Stream.concat(Stream.of(program.toString()), arguments.stream()).toList())
              .start();
      CompletableFuture<String> errors =
          CompletableFuture.supplyAsync(
              () -> process.errorReader().lines().collect(Collectors.joining("\n")));
      try (Writer in = process.outputWriter(StandardCharsets.UTF_8)) {
        in.write(input);
      }
      String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
      assertThat(process.onExit().join().exitValue()).as(output + errors.join()).isZero();
      return output + errors.join();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
