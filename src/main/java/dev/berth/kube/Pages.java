package dev.berth.kube;

import static java.util.Objects.requireNonNullElse;

import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.function.Consumer;

/** Lists a kind, page by page. It blocks. */
public final class Pages {
  private static final int PAGE = 500;

  private Pages() {}

  /**
   * Returns the last reply, which says whether the list is whole. An empty namespace is all of
   * them.
   */
  public static Reply read(
      Transport transport, ApiType type, String namespace, Consumer<Document> each) {
    String token = "";
    while (true) {
      Reply reply =
          transport.send(Call.get(ApiPaths.page(type.collection(namespace), PAGE, token))).join();
      JsonObject page = reply.ok() ? reply.json() : new JsonObject();
      JsonArray items = requireNonNullElse(page.getJsonArray("items"), new JsonArray());
      for (int i = 0; i < items.size(); i++) {
        JsonObject item =
            items.getJsonObject(i).put("apiVersion", type.apiVersion()).put("kind", type.kind());
        item.getJsonObject("metadata").remove("managedFields");
        each.accept(new Document("the cluster", item));
      }
      token = Trees.string(page, "metadata", "continue");
      if (token.isEmpty()) {
        return reply;
      }
    }
  }
}
