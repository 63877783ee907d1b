package dev.berth.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;

/** The built jar, run as a user runs it. */
public final class Jar implements AutoCloseable {
  private final Process process;
  private final Path log;

  private Jar(Process process, Path log) {
    this.process = process;
    this.log = log;
    // For a run of the tests that is interrupted.
    Runtime.getRuntime().addShutdownHook(new Thread(process::destroyForcibly));
  }

  public static final String QUICK_START = "-XX:TieredStopAtLevel=1";

  public static Jar run(Path dir, List<String> arguments) throws IOException {
    return run(dir, List.of(QUICK_START), arguments);
  }

  public static Jar run(Path dir, List<String> jvmOptions, List<String> arguments)
      throws IOException {
    String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
    List<String> command = new ArrayList<>(List.of(java, "-jar", "target/berth.jar"));
    command.addAll(1, jvmOptions);
    command.addAll(arguments);
    Path log = Files.createTempFile(dir, "berth", ".log");
    ProcessBuilder process =
        new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile());
    // As in the image.
    process.environment().put("MALLOC_ARENA_MAX", "2");
    return new Jar(process.start(), log);
  }

  public Process process() {
    return process;
  }

  public String output() throws IOException {
    return Files.readString(log);
  }

  public Jar awaitOutput(String regex) throws IOException {
    Pattern pattern = Pattern.compile(regex, Pattern.MULTILINE);
    await()
        .atMost(Duration.ofMinutes(3))
        .until(() -> !process.isAlive() || pattern.matcher(output()).find());
    assertThat(output()).containsPattern(pattern);
    return this;
  }

  public int awaitExit() {
    return process.onExit().orTimeout(90, TimeUnit.SECONDS).join().exitValue();
  }

  /** As {@code kill -9}. */
  public void kill() {
    process.destroyForcibly();
    awaitExit();
  }

  @Override
  public void close() {
    process.destroy();
    awaitExit();
  }
}
