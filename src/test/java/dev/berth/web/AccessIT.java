package dev.berth.web;

import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.Custom.gpuClass;
import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.testing.TestCluster;
import dev.berth.testing.Tools;
import io.vertx.core.Vertx;
import io.vertx.core.http.WebSocket;
import io.vertx.core.http.WebSocketConnectOptions;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class AccessIT {
  @RegisterExtension final TestCluster cluster = new TestCluster();

  private final Vertx vertx = Vertx.vertx();

  @AfterEach
  void closeVertx() {
    vertx.close().await();
  }

  @Test
  void viewingAndActingEachNeedTheirRole() {
    cluster.add(node("a", 1)).start();
    String viewer = cluster.tokenWith("berth-viewer", true);
    String operator = cluster.tokenWith("berth-operator", true);
    String sync = "{\"node\": \"a\"}";
    assertThat(post("/api/sync", "", null, sync)).startsWith("401");
    assertThat(post("/api/session", cluster.tokenWith("admin", false), null, "")).startsWith("403");
    assertThat(post("/api/session", viewer, null, "")).startsWith("200");
    assertThat(
            Stream.of("sync", "retry", "plan")
                .map(action -> post("/api/" + action, viewer, null, sync)))
        .allMatch(reply -> reply.startsWith("403") && reply.contains("berth-operator"));
    assertThat(post("/api/sync", operator, "http://elsewhere.example", sync)).startsWith("403");
    assertThat(post("/api/sync", operator, null, sync)).startsWith("200");
    assertThat(post("/api/sync", operator, null, "[")).startsWith("400");
    assertThat(post("/api/plan", operator, null, "{\"manifest\": \"a: [\"}"))
        .startsWith("400")
        .contains("manifest:1");
    assertThat(Stream.of("/metrics", "/healthz", "/readyz").map(cluster::get))
        .allMatch(reply -> reply.startsWith("200"));
    assertThat(cluster.get("/api/why?kind=pod&namespace=a&name=b")).startsWith("401");
  }

  @Test
  void theBridgeHasOnlyTheUisAddressesAndOnlyWhileTheTokenHolds() {
    cluster.add(node("a", 1)).start();
    String viewer = cluster.tokenWith("berth-viewer", true);
    assertThatThrownBy(() -> connect("", null)).hasMessageContaining("401");
    assertThatThrownBy(() -> connect(viewer, "http://elsewhere.example"))
        .hasMessageContaining("403");

    List<JsonObject> frames = new CopyOnWriteArrayList<>();
    WebSocket socket = connect(viewer, null).handler(frame -> frames.add(new JsonObject(frame)));
    for (String forbidden :
        List.of(
            "send placement.nudge",
            "publish placement.outcomes",
            "register web.decisions",
            "send ui.changes",
            "register ui.snapshot")) {
      List<String> parts = List.of(forbidden.split(" "));
      frames.clear();
      socket
          .writeTextMessage(
              JsonObject.of("type", parts.get(0), "address", parts.get(1), "body", JsonObject.of())
                  .encode())
          .await();
      eventually(
          () ->
              assertThat(frames)
                  .as(forbidden)
                  .extracting(frame -> frame.getString("type"))
                  .containsExactly("err"));
    }
    socket
        .writeTextMessage(
            "{\"type\": \"send\", \"address\": \"ui.snapshot\", \"replyAddress\": \"r\", \"body\": {}}")
        .await();
    eventually(() -> assertThat(frames).anyMatch(frame -> frame.encode().contains("\"gpus\":1")));

    cluster
        .admin()
        .serviceAccounts()
        .inNamespace(cluster.namespace())
        .withName(cluster.namespace() + "-berth-viewer")
        .delete();
    eventually(() -> assertThat(socket.isClosed()).isTrue());
  }

  @Test
  void promtoolAcceptsTheMetricsAndTheRulesAndEveryMetricInUseExists() throws IOException {
    cluster
        .add(node("a", 2), node("faulty", 0).unhealthy(1))
        .start()
        .add(
            gpuClass("c"),
            budget(cluster.namespace())
                .limit("total", 1)
                .guaranteed("class/c", 1)
                .spec("allowance", Map.of("gpuHours", 100)));
    cluster.add(pod("p").fraction("0.5")).awaitRunning("p");
    cluster.add(pod("q").gpus(1)).awaitWaiting("q", "Budget");
    Path rules = Path.of("k8s/monitoring/alerts.yaml");
    List<String> inUse =
        Pattern.compile("berth_\\w+")
            .matcher(
                Files.readString(rules)
                    + Files.readString(Path.of("k8s/monitoring/dashboard.json")))
            .results()
            .map(found -> found.group())
            .distinct()
            .toList();
    assertThat(inUse).hasSizeGreaterThan(15);
    eventually(
        () ->
            assertThat(cluster.get("/metrics").lines().map(line -> line.replaceFirst("[{ ].*", "")))
                .containsAll(inUse));
    String metrics = cluster.get("/metrics").substring("200 ".length());
    assertThat(metrics)
        .contains(
            "berth_class_used_gpus{class=\"c\"} 0.5",
            "berth_class_fragmented_gpus{class=\"c\"} 0.5",
            "berth_waiters{reason=\"Budget\"} 1.0")
        .containsPattern(
            "berth_gpu_seconds_total\\{class=\"c\",tenant=\""
                + cluster.namespace()
                + "\"} (?!0.0\\s)");
    Path promtool = Tools.find("promtool");
    // GPU-hours are the unit of allowances, where promtool wants seconds.
    Tools.run(
        promtool,
        metrics.replace("berth_budget_gpu_hours", "berth_budget_gpu_seconds"),
        List.of("check", "metrics"));
    assertThat(Tools.run(promtool, "", List.of("check", "rules", rules.toString())))
        .contains("SUCCESS");
  }

  private WebSocket connect(String token, String origin) {
    WebSocketConnectOptions options =
        new WebSocketConnectOptions()
            .setHost("127.0.0.1")
            .setPort(cluster.httpPort())
            .setURI("/eventbus/websocket")
            .addHeader("Cookie", "berth-token=" + token);
    return vertx
        .createWebSocketClient()
        .connect(origin == null ? options : options.addHeader("Origin", origin))
        .await();
  }

  private String post(String path, String token, String origin, String body) {
    HttpRequest.Builder request =
        HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + cluster.httpPort() + path))
            .version(HttpClient.Version.HTTP_1_1)
            .header("Cookie", "berth-token=" + token)
            .POST(HttpRequest.BodyPublishers.ofString(body));
    HttpResponse<String> reply =
        HttpClient.newHttpClient()
            .sendAsync(
                (origin == null ? request : request.header("Origin", origin)).build(),
                HttpResponse.BodyHandlers.ofString())
            .join();
    return reply.statusCode() + " " + reply.body();
  }
}
