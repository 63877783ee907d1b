package dev.berth.bench;

import static dev.berth.testing.TestCluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.faults.Front;
import dev.berth.faults.Replica;
import dev.berth.kube.client.ApiPaths;
import dev.berth.kube.client.Call;
import dev.berth.testing.OwnSandbox;
import dev.berth.testing.TestPod;
import dev.berth.testing.Yaml;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** How long after a signal to the leader a new pod is released. */
final class Failover implements AutoCloseable {
  private final Plane plane;
  private final List<Replica> replicas;
  private final Front front;

  Failover(OwnSandbox own, Plane plane, Path dir) {
    this.plane = plane;
    front = new Front(own.sandbox.webhookPort());
    replicas =
        Stream.generate(() -> new Replica(own, dir, own.sandbox.berthKubeconfig()).asShipped())
            .limit(2)
            .toList();
    replicas.forEach(Replica::start);
  }

  Map<String, Double> run() {
    return Map.of("SIGTERM", after(Process::destroy), "kill -9", after(Process::destroyForcibly));
  }

  private double after(Consumer<Process> signal) {
    eventually(
        () ->
            assertThat(replicas)
                .anyMatch(replica -> replica.get("/metrics").contains("berth_leader 1.0")));
    Replica leader = replicas.stream().filter(Replica::holdsTheLease).findAny().orElseThrow();
    front.pointAt(replicas.get(1 - replicas.indexOf(leader)).webhookPort);
    String pods = ApiPaths.collection("v1", plane.newNamespace(), "pods");
    // Its second gate keeps it from the old leader, and comes off once that has stopped writing.
    plane.await(
        () ->
            Plane.send(
                plane.user,
                Call.create(
                    pods,
                    Yaml.json(
                        TestPod.pod("p")
                            .gpus(1)
                            .spec("schedulingGates: [{name: bench}]")
                            .build()))));
    Finish finish = Finish.ungated(1);
    try (Plane.Watch watch = plane.watch(pods, finish)) {
      long signalled = System.nanoTime();
      signal.accept(leader.jar().process());
      leader.jar().awaitExit();
      double untilExit = (double) (System.nanoTime() - signalled) / 1e6;
      double millis =
          untilExit
              + finish.time(
                  plane,
                  () ->
                      Plane.send(
                          plane.user,
                          Call.strategicPatch(
                              pods + "/p",
                              Yaml.json(
                                  "spec: {schedulingGates: [{name: bench, $patch: delete}]}"))));
      leader.start();
      return millis;
    }
  }

  @Override
  public void close() {
    replicas.forEach(Replica::close);
    front.close();
  }
}
