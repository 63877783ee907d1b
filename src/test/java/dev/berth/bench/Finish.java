package dev.berth.bench;

import dev.berth.kube.json.Trees;
import io.smallrye.mutiny.Uni;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Notes when each of some objects first reaches its goal. */
final class Finish implements Consumer<JsonObject> {
  private static final Pattern COMPILER =
      Pattern.compile("\\(C\\d Compiler.*\\)(?: \\S+){11} (\\d+) (\\d+)");

  final Map<String, JsonObject> objects = new HashMap<>();
  private final Map<String, Long> began = new HashMap<>();
  private final List<Long> nanos = new ArrayList<>();
  private final CompletableFuture<Long> last = new CompletableFuture<>();
  private final int count;
  private final Predicate<JsonObject> goal;

  Finish(int count, Predicate<JsonObject> goal) {
    this.count = count;
    this.goal = goal;
  }

  static Finish ungated(int count) {
    return new Finish(
        count, pod -> Trees.items(Trees.at(pod, "spec", "schedulingGates")).isEmpty());
  }

  static Finish ungated(String name) {
    return of(name, ungated(1).goal);
  }

  static Finish bound(String name) {
    return of(name, pod -> Trees.at(pod, "spec", "nodeName") != null);
  }

  static Finish of(String name, Predicate<JsonObject> goal) {
    return new Finish(1, goal.and(pod -> Trees.string(pod, "metadata", "name").equals(name)));
  }

  static double percentile(List<Long> nanos, int percent) {
    return (double) nanos.stream().sorted().toList().get((nanos.size() * percent + 99) / 100 - 1)
        / 1e6;
  }

  boolean isDone() {
    return last.isDone();
  }

  void begin(String name) {
    began.put(name, System.nanoTime());
  }

  @Override
  public void accept(JsonObject object) {
    String name = Trees.string(object, "metadata", "name");
    if (goal.test(object) && objects.putIfAbsent(name, object) == null) {
      long now = System.nanoTime();
      nanos.add(now - began.getOrDefault(name, now));
      if (objects.size() == count) {
        last.complete(now);
      }
    }
  }

  /** The milliseconds from the start of some work until the last object has reached its goal. */
  double time(Plane plane, Supplier<Uni<?>> work) {
    Map<ProcessHandle, Long> before = cpuMillis();
    Map<Path, Long> compilersBefore = compilerMillis();
    long start = System.nanoTime();
    plane.await(work::get);
    long end = await();
    Map<String, Long> used = new TreeMap<>();
    cpuMillis()
        .forEach(
            (process, millis) ->
                used.merge(
                    process.equals(ProcessHandle.current())
                        ? "driver"
                        : process.info().command().orElse("").replaceFirst(".*/", ""),
                    millis - before.getOrDefault(process, 0L),
                    Long::sum));
    compilerMillis()
        .forEach(
            (thread, millis) ->
                used.merge(
                    "of java, its compilers",
                    millis - compilersBefore.getOrDefault(thread, 0L),
                    Long::sum));
    used.values().removeIf(millis -> millis == 0);
    System.err.println("  CPU in ms: " + used);
    return (double) (end - start) / 1e6;
  }

  /** When the last object reached its goal. */
  long await() {
    return last.orTimeout(3, TimeUnit.MINUTES).join();
  }

  double percentile(int percent) {
    return percentile(nanos, percent);
  }

  /** Of this process and of those that it started, which says what bounds a case. */
  private static Map<ProcessHandle, Long> cpuMillis() {
    return Stream.concat(Stream.of(ProcessHandle.current()), ProcessHandle.current().children())
        .collect(
            Collectors.toMap(
                process -> process,
                process -> process.info().totalCpuDuration().orElse(Duration.ZERO).toMillis()));
  }

  /**
   * The part of Berth's CPU that spare cores would take off its path. Linux counts in hundredths of
   * a second.
   */
  private static Map<Path, Long> compilerMillis() {
    Map<Path, Long> byThread = new HashMap<>();
    for (ProcessHandle child :
        ProcessHandle.current()
            .children()
            .filter(each -> each.info().command().orElse("").endsWith("/java"))
            .toList()) {
      try (Stream<Path> threads = Files.list(Path.of("/proc/" + child.pid() + "/task"))) {
        for (Path thread : threads.toList()) {
          Matcher times = COMPILER.matcher(Files.readString(thread.resolve("stat")));
          if (times.find()) {
            byThread.put(
                thread, 10 * (Long.parseLong(times.group(1)) + Long.parseLong(times.group(2))));
          }
        }
      } catch (IOException threadEnded) {
        return compilerMillis();
      }
    }
    return byThread;
  }
}
