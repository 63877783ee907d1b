package dev.berth.pods;

import dev.berth.kube.json.Trees;
import dev.berth.sandbox.Sandbox;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;

/**
 * A second kube-scheduler, which binds nothing. An extender hears which nodes have passed all its
 * filters for a pod, and turns them all down.
 */
final class JudgingScheduler implements AutoCloseable {
  static final String NAME = "judge";

  private static final String CONFIG =
      """
    apiVersion: kubescheduler.config.k8s.io/v1
    kind: KubeSchedulerConfiguration
    leaderElection: {leaderElect: false}
    clientConnection: {kubeconfig: '%s', qps: 5000, burst: 5000}
    profiles:
      - schedulerName: %s
        plugins: {postFilter: {disabled: [{name: '*'}]}}
    extenders:
      - {urlPrefix: 'http://127.0.0.1:%d', filterVerb: filter, nodeCacheCapable: true}
    """;

  private final Map<String, Set<String>> fitting = new ConcurrentHashMap<>();
  private final Vertx vertx = Vertx.vertx(new VertxOptions().setEventLoopPoolSize(1));
  private final Process process;

  /** It lists the cluster before it judges any pod, so it knows all that was made before. */
  JudgingScheduler(Sandbox sandbox, Path dir) throws IOException {
    int port =
        vertx
            .createHttpServer()
            .requestHandler(
                request ->
                    request
                        .body()
                        .onSuccess(
                            body -> {
                              JsonObject asked = body.toJsonObject();
                              fitting.put(
                                  Trees.string(asked, "Pod", "metadata", "name"),
                                  Trees.items(asked.getValue("NodeNames")).stream()
                                      .map(String::valueOf)
                                      .collect(Collectors.toSet()));
                              request.response().end("{\"NodeNames\": []}");
                            }))
            .listen(0, "127.0.0.1")
            .await()
            .actualPort();
    Path config =
        Files.writeString(
            dir.resolve("judge.yaml"), CONFIG.formatted(sandbox.adminKubeconfig(), NAME, port));
    process =
        new ProcessBuilder(
                sandbox.program("kube-scheduler").toString(),
                "--config=" + config,
                "--secure-port=0")
            .redirectErrorStream(true)
            .redirectOutput(dir.resolve("judge.log").toFile())
            .start();
  }

  /** For a pod that it has found unschedulable. The extender is not asked if no node is left. */
  Set<String> nodesFor(String pod) {
    return fitting.getOrDefault(pod, Set.of());
  }

  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
    vertx.close().await();
  }
}
