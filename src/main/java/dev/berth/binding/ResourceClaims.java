package dev.berth.binding;

import static dev.berth.kube.json.Trees.at;
import static dev.berth.kube.json.Trees.items;
import static dev.berth.kube.json.Trees.string;

import dev.berth.core.model.Key;
import dev.berth.kube.client.ApiException;
import dev.berth.kube.client.ApiPaths;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.KubeApi;
import io.smallrye.mutiny.Uni;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Reserves DRA claims for a pod, and takes that back. They are edited as JSON, to lose no field.
 */
record ResourceClaims(KubeApi api, Duration timeout) {
  static final ApiType TYPE =
      new ApiType("resource.k8s.io", "v1", "ResourceClaim", "resourceclaims", true);

  private static final String RESERVED_FOR = "reservedFor";
  private static final String ALLOCATION = "allocation";

  Uni<Void> reserve(Bind bind, String name, @Nullable Object allocation) {
    Bind.require(allocation != null, "the request has no allocation for ResourceClaim " + name);
    return edit(
        bind,
        name,
        true,
        status -> {
          if (status.getValue(ALLOCATION) == null) {
            // Noted before the write, which can land though it seems to fail.
            bind.allocated.add(name);
            status.put(ALLOCATION, allocation);
          } else if (others(bind, status).size() == items(status.getValue(RESERVED_FOR)).size()) {
            bind.allocated.remove(name);
          }
          JsonObject own =
              JsonObject.of(
                  "resource", "pods", "name", bind.pod.ref().name(), "uid", bind.pod.uid());
          if (others(bind, status).size() == items(status.getValue(RESERVED_FOR)).size()) {
            status.put(RESERVED_FOR, new JsonArray(others(bind, status)).add(own));
          }
        });
  }

  /** An allocation that another pod has come to rely on stays. */
  Uni<Void> release(Bind bind, String name) {
    return edit(
        bind,
        name,
        false,
        status -> {
          List<Object> others = others(bind, status);
          status.remove(RESERVED_FOR);
          if (!others.isEmpty()) {
            status.put(RESERVED_FOR, new JsonArray(others));
          } else if (bind.allocated.contains(name)) {
            status.remove(ALLOCATION);
            status.remove("devices");
          }
        });
  }

  static String path(Key key) {
    return ApiPaths.object(TYPE.apiVersion(), TYPE.plural(), key);
  }

  private Uni<Void> edit(Bind bind, String name, boolean mustExist, Consumer<JsonObject> change) {
    return edit(
            path(bind.inNamespace(name)),
            mustExist,
            change,
            System.nanoTime() + timeout.toNanos(),
            1)
        .onFailure(ApiException.class)
        .transform(
            failure -> new ApiException("ResourceClaim " + name + ": " + failure.getMessage()));
  }

  private Uni<Void> edit(
      String path, boolean mustExist, Consumer<JsonObject> change, long deadline, int tried) {
    return api.persist(Call.get(path))
        .chain(
            read -> {
              if (read.notFound() && !mustExist) {
                return Uni.createFrom().voidItem();
              }
              JsonObject claim = read.orFail("read it").json();
              JsonObject status = claim.getJsonObject("status", new JsonObject());
              String before = status.encode();
              change.accept(status);
              if (status.encode().equals(before)) {
                return Uni.createFrom().voidItem();
              }
              return api.persist(Call.replace(path + "/status", claim.put("status", status)))
                  .chain(
                      reply ->
                          reply.conflict() && System.nanoTime() - deadline < 0
                              ? api.backOff(Math.min(tried, KubeApi.TRIES), Duration.ZERO)
                                  .chain(() -> edit(path, mustExist, change, deadline, tried + 1))
                              : Uni.createFrom()
                                  .item(reply.orFail("write its status"))
                                  .replaceWithVoid());
            });
  }

  private static List<Object> others(Bind bind, JsonObject status) {
    return items(at(status, RESERVED_FOR)).stream()
        .filter(entry -> !string(entry, "uid").equals(bind.pod.uid()))
        .collect(Collectors.toCollection(ArrayList::new));
  }
}
