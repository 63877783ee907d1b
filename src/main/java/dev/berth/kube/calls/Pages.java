package dev.berth.kube.calls;

import dev.berth.kube.client.ApiType;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.Reply;
import dev.berth.kube.client.Transport;
import dev.berth.kube.json.Fields;
import dev.berth.kube.json.LeanJson;
import dev.berth.kube.json.Trees;
import dev.berth.kube.manifests.Document;
import io.fabric8.kubernetes.api.model.ListMeta;
import io.vertx.core.json.JsonObject;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Lists a kind, page by page and object by object. It blocks. */
public final class Pages {
  private static final Logger LOG = LoggerFactory.getLogger(Pages.class);
  private static final int PAGE = 500;

  /**
   * How one page ended.
   *
   * @param version the resourceVersion of the whole list
   * @param next the token of the next page; empty after the last
   */
  public record Page(Reply reply, String version, String next) {}

  private Pages() {}

  /** Reads one page. The first has an empty token. */
  public static <T> Page read(
      Transport transport, Call list, String token, Class<T> model, Consumer<T> each) {
    return read(transport, list, token, model, each, next -> {});
  }

  /**
   * The same. {@code early} is given the next page's token, if there is one, while this page may
   * still be read.
   */
  public static <T> Page read(
      Transport transport,
      Call list,
      String token,
      Class<T> model,
      Consumer<T> each,
      Consumer<String> early) {
    ListMeta[] meta = {new ListMeta()};
    Reply reply =
        transport.stream(
            list.with("limit", Integer.toString(PAGE)).with("continue", token),
            body ->
                LeanJson.list(
                    body,
                    model,
                    read -> {
                      meta[0] = read;
                      Stream.ofNullable(Fields.nonEmpty(read.getContinue())).forEach(early);
                    },
                    each,
                    problem ->
                        LOG.error(
                            "Skipping an object of {}, which cannot be read: {}",
                            list.path(),
                            problem)));
    return new Page(
        reply, Fields.text(meta[0].getResourceVersion()), Fields.text(meta[0].getContinue()));
  }

  /**
   * Returns the last reply, which says whether the list is whole. An empty namespace is all of
   * them.
   */
  public static Reply read(
      Transport transport, ApiType type, String namespace, Consumer<Document> each) {
    String token = "";
    while (true) {
      Page page =
          read(
              transport,
              Call.get(type.collection(namespace)),
              token,
              Object.class,
              fields -> each.accept(document(type, fields)));
      token = page.next();
      if (token.isEmpty()) {
        return page.reply();
      }
    }
  }

  private static Document document(ApiType type, Object fields) {
    JsonObject item = new JsonObject();
    Trees.fields(fields).forEach((key, value) -> item.put(String.valueOf(key), value));
    item.put("apiVersion", type.apiVersion())
        .put("kind", type.kind())
        .getJsonObject("metadata")
        .remove("managedFields");
    return new Document("the cluster", item);
  }
}
