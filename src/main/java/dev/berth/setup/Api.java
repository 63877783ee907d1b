package dev.berth.setup;

import dev.berth.core.facts.Key;
import dev.berth.kube.ApiType;
import dev.berth.kube.Call;
import dev.berth.kube.Document;
import dev.berth.kube.Pages;
import dev.berth.kube.Reply;
import dev.berth.kube.Transport;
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
