package dev.berth.plan;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.Reply;
import dev.berth.kube.client.Transport;
import dev.berth.kube.json.Fields;
import dev.berth.kube.json.Trees;
import dev.berth.kube.manifests.Document;
import dev.berth.kube.manifests.DocumentFacts;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Optional;

/**
 * Asks the API server whether it would take an object. That stores nothing, and needs the right to
 * write it. It blocks.
 */
public record ServerDryRun(Transport transport) {
  /** Of a larger input, only this many objects are put to the API server. */
  public static final int MAX_OBJECTS = 200;

  /**
   * Nothing also if the user may not ask, or the answer could depend on other objects of the same
   * input.
   */
  public Optional<String> refusal(Document document, String defaultNamespace) {
    ApiType known = DocumentFacts.of(document);
    if (known == null || document.trimmed() || known.equals(ApiType.of(ObjectKind.NODE))) {
      return Optional.empty();
    }
    ApiType type = known.in(Trees.string(document.json(), "apiVersion").replaceFirst(".*/", ""));
    JsonObject object = document.json().copy();
    object.remove("status");
    object
        .getJsonObject("metadata")
        .fieldNames()
        .removeAll(List.of("uid", "resourceVersion", "creationTimestamp", "managedFields"));
    String namespace =
        !type.namespaced()
            ? ""
            : requireNonNullElse(Fields.nonEmpty(document.key().namespace()), defaultNamespace);
    boolean create = known.equals(ApiType.of(ObjectKind.POD)) || document.key().name().isEmpty();
    if (create
        && !document.key().name().isEmpty()
        && transport
            .send(Call.get(type.path(new Key(namespace, document.key().name()))).briefly())
            .join()
            .ok()) {
      return Optional.empty();
    }
    Call call =
        create
            ? Call.create(type.collection(namespace), object)
            : Call.apply(
                type.path(new Key(namespace, document.key().name())), "berth-plan", object);
    Reply reply =
        transport
            .send(call.with("dryRun", "All").with("fieldValidation", "Strict").briefly())
            .join();
    return reply.code() == 400 || reply.code() == 422
        ? Optional.of(reply.message())
        : Optional.empty();
  }
}
