package dev.berth.intake;

import dev.berth.core.facts.Stored;
import dev.berth.kube.ApiPaths;
import dev.berth.kube.ApiType;
import dev.berth.kube.Call;
import dev.berth.kube.KubeApi;
import dev.berth.kube.Trees;
import dev.berth.kube.Unis;
import io.smallrye.mutiny.Uni;
import io.vertx.core.Context;

/** Finds out how far a watch has to come before it has shown every write made so far. */
final class CatchUp {
  private static final int PAGE = 2000;

  private CatchUp() {}

  /**
   * The version of the latest write to an object that still exists. A list's own version will not
   * do, since a watch on a quiet kind may never reach it.
   */
  static Uni<String> latestVersion(KubeApi api, Context context, ApiType type) {
    return from(api, context, type, "", "");
  }

  private static Uni<String> from(
      KubeApi api, Context context, ApiType type, String token, String soFar) {
    String path = ApiPaths.page(type.collection(""), PAGE, token);
    return api.persist(Call.getMetadata(path))
        .chain(
            reply ->
                Unis.of(
                    context.executeBlocking(
                        () -> reply.orFail("list " + type.plural()).json(), false)))
        .chain(
            list -> {
              String latest =
                  Trees.items(list.getValue("items")).stream()
                      .map(item -> Trees.string(item, "metadata", "resourceVersion"))
                      .reduce(soFar, (one, other) -> Stored.isOlder(one, other) ? other : one);
              String next = Trees.string(list, "metadata", "continue");
              return next.isEmpty()
                  ? Uni.createFrom().item(latest)
                  : from(api, context, type, next, latest);
            });
  }
}
