package dev.berth.testing;

import dev.berth.kube.client.Ciphers;
import dev.berth.testing.FaultProxy.Call;
import io.fabric8.kubernetes.client.Config;
import io.vertx.core.Future;
import io.vertx.core.MultiMap;
import io.vertx.core.Vertx;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpClient;
import io.vertx.core.http.HttpClientOptions;
import io.vertx.core.http.HttpClientResponse;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.core.http.HttpVersion;
import io.vertx.core.http.PoolOptions;
import io.vertx.core.http.RequestOptions;
import io.vertx.core.http.ServerWebSocket;
import io.vertx.core.json.JsonObject;
import io.vertx.core.net.PemTrustOptions;
import io.vertx.core.parsetools.RecordParser;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.util.Base64;
import java.util.List;
import java.util.zip.GZIPInputStream;

/** Carries a {@link FaultProxy}'s calls to the API server. Each future gives the status sent. */
final class FaultRelay {
  private static final int CONNECTIONS = 16;

  private final HttpClient http;

  private final FaultWatches watches;

  FaultRelay(Vertx vertx, Config upstream, FaultWatches watches) {
    this.watches = watches;
    URI server = URI.create(upstream.getMasterUrl());
    PemTrustOptions trust =
        new PemTrustOptions()
            .addCertValue(Buffer.buffer(Base64.getDecoder().decode(upstream.getCaCertData())));
    http =
        vertx
            .httpClientBuilder()
            .with(
                Ciphers.cheapestFirst(new HttpClientOptions())
                    .setDefaultHost(server.getHost())
                    .setDefaultPort(server.getPort())
                    .setSsl(true)
                    .setProtocolVersion(HttpVersion.HTTP_2)
                    .setUseAlpn(true)
                    .setTrustOptions(trust))
            .with(new PoolOptions().setHttp2MaxSize(CONNECTIONS))
            // A watch that is ended as the proxy closes would be logged as an error.
            .withConnectHandler(connection -> connection.exceptionHandler(closed -> {}))
            .build();
  }

  Future<Integer> forward(HttpServerRequest request, Call call) {
    if (call.isWatch() && watches.isExpired(call)) {
      return expire(request);
    }
    if (isWebSocket(request)) {
      return send(request, call).compose(reply -> overWebSocket(reply.pause(), request));
    }
    return send(request, call)
        .compose(reply -> call.isWatch() ? stream(reply, request) : copy(reply, request, call));
  }

  Future<Integer> forwardAndLoseReply(HttpServerRequest request, Call call) {
    return send(request, call)
        .map(HttpClientResponse::statusCode)
        .onComplete(sent -> request.connection().close());
  }

  Future<Integer> refuse(HttpServerRequest request, int code) {
    if (code == 429) {
      request.response().putHeader("Retry-After", "1");
    }
    json(request, code).end(status(code).encode());
    return Future.succeededFuture(code);
  }

  static boolean isWebSocket(HttpServerRequest request) {
    return "websocket".equalsIgnoreCase(request.getHeader("Upgrade"));
  }

  private Future<HttpClientResponse> send(HttpServerRequest request, Call call) {
    RequestOptions options =
        new RequestOptions()
            .setMethod(request.method())
            .setURI(request.uri())
            .setHeaders(headers(request));
    return http.request(options).compose(out -> out.send(call.body()));
  }

  private Future<Integer> copy(HttpClientResponse reply, HttpServerRequest request, Call call) {
    return reply
        .body()
        .map(
            body -> {
              if (call.isList() && reply.statusCode() == 200) {
                JsonObject metadata =
                    (reply.headers().contains("Content-Encoding") ? unzipped(body) : body)
                        .toJsonObject()
                        .getJsonObject("metadata");
                watches.listed(call, metadata.getString("resourceVersion"));
              }
              request.response().headers().setAll(reply.headers()).remove("Transfer-Encoding");
              request.response().setStatusCode(reply.statusCode()).end(body);
              return reply.statusCode();
            });
  }

  private static Buffer unzipped(Buffer body) {
    try (GZIPInputStream plain = new GZIPInputStream(new ByteArrayInputStream(body.getBytes()))) {
      return Buffer.buffer(plain.readAllBytes());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private Future<Integer> stream(HttpClientResponse reply, HttpServerRequest request) {
    HttpServerResponse response = json(request, reply.statusCode()).setChunked(true);
    Runnable closer = () -> request.connection().close();
    response.closeHandler(
        closed -> {
          watches.closed(closer);
          reply.request().reset();
        });
    response.writeHead();
    reply.handler(chunk -> watches.deliver(() -> response.write(chunk)));
    reply.end().onComplete(ended -> watches.deliver(closer));
    watches.opened(closer);
    return Future.succeededFuture(reply.statusCode());
  }

  /**
   * The watch comes as lines on a shared connection, since a TLS handshake for each costs more than
   * most tests.
   */
  private Future<Integer> overWebSocket(HttpClientResponse reply, HttpServerRequest request) {
    if (reply.statusCode() != 200) {
      reply.resume();
      return refuse(request, reply.statusCode());
    }
    return request
        .toWebSocket()
        .onSuccess(caller -> join(reply, caller))
        .onFailure(e -> reply.request().reset())
        .map(101);
  }

  private void join(HttpClientResponse upstream, ServerWebSocket caller) {
    Runnable closer = caller::close;
    upstream.exceptionHandler(reset -> {});
    if (caller.isClosed()) {
      upstream.request().reset();
      return;
    }
    caller.closeHandler(
        closed -> {
          watches.closed(closer);
          upstream.request().reset();
        });
    upstream.handler(
        RecordParser.newDelimited(
            "\n", line -> watches.deliver(() -> caller.writeTextMessage(line.toString()))));
    upstream.end().onComplete(ended -> watches.deliver(closer));
    upstream.resume();
    watches.opened(closer);
  }

  private Future<Integer> expire(HttpServerRequest request) {
    String event = JsonObject.of("type", "ERROR", "object", status(410)).encode();
    Future<Void> sent =
        isWebSocket(request)
            ? request.toWebSocket().compose(ws -> ws.writeTextMessage(event).eventually(ws::close))
            : json(request, 200).end(event + "\n");
    return sent.map(410);
  }

  private static MultiMap headers(HttpServerRequest request) {
    MultiMap headers = MultiMap.caseInsensitiveMultiMap();
    for (String name :
        List.of("Authorization", "Accept", "Accept-Encoding", "Content-Type", "User-Agent")) {
      request.headers().getAll(name).forEach(value -> headers.add(name, value));
    }
    return headers;
  }

  private static HttpServerResponse json(HttpServerRequest request, int code) {
    return request.response().setStatusCode(code).putHeader("Content-Type", "application/json");
  }

  private static JsonObject status(int code) {
    return JsonObject.of("kind", "Status", "apiVersion", "v1", "status", "Failure")
        .put("code", code)
        .put("message", "the fault proxy answered " + code);
  }
}
