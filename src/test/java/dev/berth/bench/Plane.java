package dev.berth.bench;

import com.google.common.collect.Lists;
import dev.berth.api.Names;
import dev.berth.config.Settings;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.Connections;
import dev.berth.kube.client.KubeApi;
import dev.berth.kube.client.Transport;
import dev.berth.kube.client.Unis;
import dev.berth.kube.json.Trees;
import dev.berth.kube.manifests.Document;
import dev.berth.kube.manifests.DocumentFacts;
import dev.berth.testing.TestCluster;
import dev.berth.testing.TestNode;
import dev.berth.testing.Yaml;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.http.WebSocket;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.smallrye.mutiny.Uni;
import io.vertx.core.Context;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import io.vertx.core.json.JsonObject;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * One contestant's cluster, as the benchmark drives it. Its calls and watches all run on one event
 * loop.
 */
final class Plane implements AutoCloseable {
  static final String FLOOR = "floor";

  /** The floor with Berth's service account, admission policies and webhook configuration. */
  static final String GUARDED_FLOOR = "floor+";

  static final String RESERVATIONS = TestCluster.RESERVATIONS;
  static final int NODES = 1000;
  static final int KAI_NODES = 63;
  private static final int IN_FLIGHT = 32;
  private static final Pattern WRITES =
      Pattern.compile(
          "apiserver_request_total\\{.*resource=\"(?:pods|configmaps|events|bindrequests)\".*verb=\"(?:POST|PUT|PATCH|APPLY|DELETE)\".*} (\\S+)");

  private static final Pattern POD_LISTS =
      Pattern.compile("apiserver_request_total\\{.*resource=\"pods\".*verb=\"LIST\".*} (\\S+)");

  final String name;
  final KubernetesClient client;
  final Transport transport;

  /**
   * For what a user does, what a reservation pod does, and what the floor does in a controller's
   * place.
   */
  final KubeApi user;

  final KubeApi agent;
  KubeApi bare;

  private final Vertx vertx = Vertx.vertx(new VertxOptions().setEventLoopPoolSize(1));
  private final Context loop = vertx.getOrCreateContext();
  private final List<Runnable> closers = new ArrayList<>();
  private final String run = Long.toString(System.currentTimeMillis(), 36);
  private int namespaces;

  Plane(String name, Path kubeconfig) {
    this.name = name;
    client = Connections.open(kubeconfig, null);
    transport = transport(client);
    user = KubeApi.urgent(transport, loop, IN_FLIGHT);
    agent = KubeApi.urgent(transport, loop, IN_FLIGHT);
    bare = KubeApi.urgent(transport, loop, IN_FLIGHT);
  }

  /** Has what is done in a controller's place done with other credentials. */
  void standInAs(Path kubeconfig) {
    bare = KubeApi.urgent(transport(Connections.open(kubeconfig, null)), loop, IN_FLIGHT);
  }

  private Transport transport(KubernetesClient through) {
    Transport transport =
        new Transport(
            through,
            Settings.load(null, List.of("api.timeout=2m")).api(),
            new SimpleMeterRegistry());
    closers.add(transport::close);
    closers.add(through::close);
    return transport;
  }

  boolean isFloor() {
    return name.equals(FLOOR) || name.equals(GUARDED_FLOOR);
  }

  /** Nodes with no kubelet. Those for BindRequests are tainted, so that nothing else goes there. */
  void addNodes() {
    Stream<TestNode> nodes =
        Stream.concat(
            IntStream.range(0, NODES).mapToObj(i -> TestNode.node("n" + i, 16)),
            IntStream.range(0, KAI_NODES)
                .mapToObj(i -> TestNode.node("kai" + i, 64).has("pods", "500").tainted("kai")));
    List<Call> calls =
        nodes
            .map(
                node ->
                    Call.create(
                        "/api/v1/nodes",
                        Yaml.json(node.labelled(Names.SIMULATED, "false").build())))
            .toList();
    await(
        () ->
            all(
                calls,
                call ->
                    user.send(call)
                        .invoke(
                            reply ->
                                Core.require(reply.ok() || reply.conflict(), reply.message()))));
  }

  String newNamespace() {
    String namespace = "bench-" + run + "-" + ++namespaces;
    await(
        () ->
            send(
                user,
                Call.create(
                    "/api/v1/namespaces",
                    JsonObject.of("metadata", JsonObject.of("name", namespace)))));
    return namespace;
  }

  <T> T await(Supplier<Uni<? extends T>> work) {
    return Uni.createFrom()
        .<T>deferred(work)
        .runSubscriptionOn(task -> loop.runOnContext(nothing -> task.run()))
        .await()
        .atMost(Duration.ofMinutes(3));
  }

  static Uni<JsonObject> send(KubeApi api, Call call) {
    return api.persist(call).map(reply -> reply.orFail(call.method() + " " + call.path()).json());
  }

  static <T> Uni<Void> all(List<T> items, Function<T, Uni<?>> step) {
    return Uni.join()
        .all(items.stream().map(item -> step.apply(item).replaceWithVoid()).toList())
        .andFailFast()
        .replaceWithVoid();
  }

  /** Sends a user's call, and waits for its answer. */
  JsonObject call(Call call) {
    return await(() -> send(user, call));
  }

  /** Creates objects of any kind, a few hundred at a time. */
  void create(List<JsonObject> objects) {
    for (List<JsonObject> batch : Lists.partition(objects, 200)) {
      await(
          () ->
              all(
                  batch,
                  json -> {
                    Document each = new Document("", json);
                    return send(
                        user,
                        Call.create(DocumentFacts.of(each).collection(each.key().namespace()), json)
                            .briefly());
                  }));
    }
  }

  Uni<Void> after(long millis) {
    return Unis.of(vertx.timer(Math.max(1, millis)));
  }

  /** The writes to pods and their kin that the API server has counted, whoever made them. */
  long writes() {
    return requests(WRITES);
  }

  long podLists() {
    return requests(POD_LISTS);
  }

  private long requests(Pattern counter) {
    return (long)
        client
            .raw("/metrics")
            .lines()
            .map(counter::matcher)
            .filter(Matcher::matches)
            .mapToDouble(line -> Double.parseDouble(line.group(1)))
            .sum();
  }

  /**
   * Waits until the cluster has stopped writing, so that one turn's tail is not the next one's
   * load.
   */
  void awaitQuiet() {
    for (long before = -1, now = writes(); now != before; now = writes()) {
      before = now;
      await(() -> after(400));
    }
  }

  /** Hands on each later state of a collection's objects, until it is closed. */
  Watch watch(String collection, Consumer<JsonObject> seen) {
    return events(collection, (type, object) -> seen.accept(object));
  }

  /** The same, with the type of each event. */
  Watch events(String collection, BiConsumer<String, JsonObject> seen) {
    Watch watch =
        new Watch(
            collection,
            seen,
            Trees.string(
                await(() -> send(user, Call.get(collection + "?limit=1"))),
                "metadata",
                "resourceVersion"));
    watch.open().join();
    return watch;
  }

  @Override
  public void close() {
    closers.forEach(Runnable::run);
    vertx.close().await();
  }

  /** The API server closes a watch that falls behind, so this one resumes. */
  final class Watch implements WebSocket.Listener, AutoCloseable {
    private final String collection;
    private final BiConsumer<String, JsonObject> seen;
    private volatile String version;
    private volatile WebSocket socket;
    private volatile boolean closed;

    private Watch(String collection, BiConsumer<String, JsonObject> seen, String version) {
      this.collection = collection;
      this.seen = seen;
      this.version = version;
    }

    private CompletableFuture<Void> open() {
      URI uri =
          URI.create(
              client.getMasterUrl().toString().replaceFirst("/$", "")
                  + collection
                  + "?watch=true&resourceVersion="
                  + version);
      return client
          .getHttpClient()
          .newWebSocketBuilder()
          .uri(uri)
          .buildAsync(this)
          .thenAccept(opened -> socket = opened);
    }

    @Override
    public void onMessage(WebSocket from, String text) {
      JsonObject event = new JsonObject(text);
      JsonObject object = event.getJsonObject("object");
      version = Trees.string(object, "metadata", "resourceVersion");
      loop.runOnContext(nothing -> seen.accept(event.getString("type"), object));
      from.request();
    }

    @Override
    public void onClose(WebSocket from, int code, String reason) {
      if (!closed) {
        var unused = open();
      }
    }

    @Override
    public void close() {
      closed = true;
      socket.sendClose(1000, "");
    }
  }
}
