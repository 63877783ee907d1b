package dev.berth.bench;

import dev.berth.kube.client.ApiPaths;
import dev.berth.kube.client.Call;
import dev.berth.kube.json.Trees;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;

/** Follows the pods of a namespace, for a case that does one thing at a time. */
final class OneByOne implements AutoCloseable {
  private final Plane plane;
  private final String pods;
  private final Plane.Watch watch;
  private final List<Finish> awaited = new CopyOnWriteArrayList<>();
  private final Map<String, Runnable> onDeleted = new ConcurrentHashMap<>();

  OneByOne(Plane plane, String namespace) {
    this.plane = plane;
    pods = ApiPaths.collection("v1", namespace, "pods");
    watch =
        plane.events(
            pods,
            (type, pod) -> {
              Runnable step =
                  type.equals("DELETED")
                      ? onDeleted.remove(Trees.string(pod, "metadata", "name"))
                      : null;
              if (step != null) {
                step.run();
              }
              awaited.forEach(finish -> finish.accept(pod));
              awaited.removeIf(Finish::isDone);
            });
  }

  /** Shows it the pods from now on. */
  Finish expect(Finish finish) {
    awaited.add(finish);
    return finish;
  }

  /** Runs a step on the plane's event loop, when the watch shows that a pod has gone. */
  void onDeleted(String name, Runnable step) {
    onDeleted.put(name, step);
  }

  String path(String name) {
    return pods + "/" + name;
  }

  /** Creates a pod, and returns the nanoseconds until it has reached a goal. */
  long time(JsonObject pod, Finish goal) {
    expect(goal);
    Call create = Call.create(pods, pod);
    long start = System.nanoTime();
    plane.call(create);
    return goal.await() - start;
  }

  void delete(String name) {
    plane.call(Call.deleteNow(path(name), null));
  }

  @Override
  public void close() {
    watch.close();
  }
}
