package dev.berth.bench;

import dev.berth.kube.Trees;
import io.smallrye.mutiny.Uni;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** Notes when each of some objects first reaches its goal. */
final class Finish implements Consumer<JsonObject> {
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

  static double percentile(List<Long> nanos, int percent) {
    return (double) nanos.stream().sorted().toList().get((nanos.size() * percent + 99) / 100 - 1)
        / 1e6;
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
    long start = System.nanoTime();
    plane.await(work::get);
    return (double) (last.orTimeout(3, TimeUnit.MINUTES).join() - start) / 1e6;
  }

  double percentile(int percent) {
    return percentile(nanos, percent);
  }
}
