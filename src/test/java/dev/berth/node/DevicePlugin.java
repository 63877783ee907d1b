package dev.berth.node;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnknownFieldSet;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpClientOptions;
import io.vertx.core.http.HttpClientResponse;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServer;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.core.http.HttpVersion;
import io.vertx.core.http.RequestOptions;
import io.vertx.core.net.SocketAddress;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Offers a real kubelet pretend GPUs. The protocol is gRPC with so few fields that they are named
 * here by number, as in the kubelet's {@code deviceplugin/v1beta1/api.proto}.
 */
final class DevicePlugin {
  private static final String SOCKET = "gpus.sock";

  private final Vertx vertx;
  private final Path folder;
  private final Path nvidiaSmi;
  private final Map<String, Boolean> healthy = new ConcurrentSkipListMap<>();
  private volatile HttpServerResponse watcher;
  private HttpServer server;
  private boolean registering;

  DevicePlugin(Vertx vertx, String node, int gpus, Path folder, Path nvidiaSmi) {
    this.vertx = vertx;
    this.folder = folder;
    this.nvidiaSmi = nvidiaSmi;
    IntStream.range(0, gpus)
        .forEach(
            index ->
                healthy.put("GPU-" + UUID.nameUUIDFromBytes((node + index).getBytes(UTF_8)), true));
    // A kubelet that starts removes the sockets of all plugins, which is their sign to register.
    vertx.setPeriodic(
        200,
        id -> {
          if (!registering
              && Files.exists(folder.resolve("kubelet.sock"))
              && !Files.exists(folder.resolve(SOCKET))) {
            register();
          }
        });
  }

  Set<String> gpus() {
    return healthy.keySet();
  }

  void setHealthy(String gpu, boolean value) {
    healthy.put(gpu, value);
    report();
  }

  private void register() {
    registering = true;
    File socket = folder.resolve(SOCKET).toFile();
    (server == null ? Future.succeededFuture() : server.close())
        .compose(
            closed -> vertx.createHttpServer().requestHandler(this::serve).listen(address(SOCKET)))
        .onSuccess(
            listening -> {
              server = listening;
              socket.setWritable(true, false);
            })
        .compose(
            listening ->
                vertx
                    .createHttpClient(
                        new HttpClientOptions()
                            .setProtocolVersion(HttpVersion.HTTP_2)
                            .setHttp2ClearTextUpgrade(false))
                    .request(
                        new RequestOptions()
                            .setServer(address("kubelet.sock"))
                            .setHost("kubelet")
                            .setPort(80)
                            .setMethod(HttpMethod.POST)
                            .setURI("/v1beta1.Registration/Register")
                            .putHeader("content-type", "application/grpc")))
        .compose(
            request ->
                request
                    .send(
                        frame(
                            text(1, "v1beta1")
                                .concat(text(2, SOCKET))
                                .concat(text(3, "nvidia.com/gpu"))))
                    .compose(HttpClientResponse::body))
        .onFailure(notListeningYet -> socket.delete())
        .onComplete(ended -> registering = false);
  }

  private void serve(HttpServerRequest request) {
    HttpServerResponse response =
        request
            .response()
            .setChunked(true)
            .putHeader("content-type", "application/grpc")
            .putTrailer("grpc-status", "0");
    request
        .body()
        .onSuccess(
            body -> {
              if (request.path().endsWith("/ListAndWatch")) {
                watcher = response;
                report();
              } else {
                response.end(
                    frame(
                        request.path().endsWith("/Allocate")
                            ? allocate(ByteString.copyFrom(body.getBytes(5, body.length())))
                            : ByteString.EMPTY));
              }
            });
  }

  private void report() {
    watcher.write(
        frame(
            join(
                healthy.entrySet().stream()
                    .map(
                        gpu ->
                            field(
                                1,
                                text(1, gpu.getKey())
                                    .concat(text(2, gpu.getValue() ? "Healthy" : "Unhealthy")))))));
  }

  /** Each container gets nvidia-smi, and a file in /gpus for each of its GPUs. */
  private ByteString allocate(ByteString request) {
    return join(
        repeated(request)
            .map(
                container ->
                    field(
                        1,
                        join(
                            Stream.concat(
                                    Stream.of("/usr/bin/nvidia-smi"),
                                    repeated(container).map(id -> "/gpus/" + id.toStringUtf8()))
                                .map(
                                    path ->
                                        field(
                                            2,
                                            text(1, path)
                                                .concat(text(2, nvidiaSmi.toString()))))))));
  }

  private SocketAddress address(String name) {
    return SocketAddress.domainSocketAddress(folder.resolve(name).toString());
  }

  /** The values of a message's first field. */
  private static Stream<ByteString> repeated(ByteString message) {
    try {
      return UnknownFieldSet.parseFrom(message).getField(1).getLengthDelimitedList().stream();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static ByteString text(int number, String value) {
    return field(number, ByteString.copyFromUtf8(value));
  }

  private static ByteString field(int number, ByteString value) {
    return UnknownFieldSet.newBuilder()
        .addField(number, UnknownFieldSet.Field.newBuilder().addLengthDelimited(value).build())
        .build()
        .toByteString();
  }

  private static ByteString join(Stream<ByteString> fields) {
    return ByteString.copyFrom(fields.toList());
  }

  private static Buffer frame(ByteString message) {
    return Buffer.buffer()
        .appendByte((byte) 0)
        .appendInt(message.size())
        .appendBytes(message.toByteArray());
  }
}
