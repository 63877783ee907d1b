package dev.berth.setup;

import dev.berth.core.model.Key;
import dev.berth.kube.calls.Pages;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.Reply;
import dev.berth.kube.client.Transport;
import dev.berth.kube.manifests.Document;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** Blocking calls to the cluster. */
record Api(Transport transport) {
  Reply send(Call call) {
    return transport.send(call).join();
  }

  /** Nothing if the object, or its kind, does not exist. */
  Optional<JsonObject> get(ApiType type, Key key) {
    Reply reply = send(Call.get(type.path(key)));
    return reply.notFound()
        ? Optional.empty()
        : Optional.of(reply.orFail("read " + type.kind() + " " + key.name()).json());
  }

  /** Those of all namespaces that pass a test. None if the kind does not exist. */
  List<Document> list(ApiType type, Predicate<Document> wanted) {
    return list(type, "", wanted);
  }

  List<Document> list(ApiType type, String namespace, Predicate<Document> wanted) {
    List<Document> found = new ArrayList<>();
    Reply last =
        Pages.read(
            transport,
            type,
            namespace,
            document -> {
              if (wanted.test(document)) {
                found.add(document);
              }
            });
    if (!last.notFound()) {
      last.orFail("list " + type.plural());
    }
    return found;
  }
}
