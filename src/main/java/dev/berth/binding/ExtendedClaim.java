package dev.berth.binding;

import static dev.berth.kube.json.Trees.at;
import static dev.berth.kube.json.Trees.items;
import static dev.berth.kube.json.Trees.string;

import dev.berth.core.model.ObjectKind;
import dev.berth.kube.client.ApiPaths;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.KubeApi;
import dev.berth.kube.client.Reply;
import dev.berth.kube.client.Unis;
import io.smallrye.mutiny.Uni;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The claim that stands for a pod's extended resources, where DRA provides those. */
record ExtendedClaim(KubeApi api, ResourceClaims claims) {
  private static final String MARK = "resource.kubernetes.io/extended-resource-claim";

  Uni<Void> prepare(Bind bind, Object wanted) {
    return findOrCreate(bind, wanted, 1)
        .call(name -> claims.reserve(bind, name, at(wanted, "allocation")))
        .chain(
            name ->
                setStatus(
                    bind,
                    JsonObject.of(
                        "resourceClaimName",
                        name,
                        "requestMappings",
                        items(at(wanted, "containerMappings")))))
        .invoke(reply -> reply.orFail("name the claim in the pod's status"))
        .replaceWithVoid();
  }

  Uni<Void> rollBack(Bind bind) {
    Uni<Void> cleared =
        setStatus(bind, null)
            .invoke(reply -> failUnlessGone(reply, "take the claim from the pod's status"))
            .replaceWithVoid();
    return Uni.join()
        .all(find(bind).chain(names -> Unis.inOrder(names, name -> delete(bind, name))), cleared)
        .andCollectFailures()
        .replaceWithVoid();
  }

  /** The server names it, so a create whose reply is lost is looked for and not repeated. */
  private Uni<String> findOrCreate(Bind bind, Object wanted, int tried) {
    return find(bind)
        .chain(
            names ->
                !names.isEmpty()
                    ? Uni.createFrom().item(names.get(0))
                    : api.send(Call.create(collection(bind), manifest(bind, wanted)))
                        .chain(
                            reply ->
                                reply.retriable() && tried < KubeApi.TRIES
                                    ? api.backOff(tried, reply.retryAfter())
                                        .chain(() -> findOrCreate(bind, wanted, tried + 1))
                                    : Uni.createFrom()
                                        .item(
                                            string(
                                                reply
                                                    .orFail("create the pod's ResourceClaim")
                                                    .json(),
                                                "metadata",
                                                "name"))));
  }

  private Uni<List<String>> find(Bind bind) {
    return api.persist(Call.getMetadata(collection(bind)))
        .map(
            reply ->
                items(reply.orFail("list ResourceClaims").json().getValue("items")).stream()
                    .map(claim -> at(claim, "metadata"))
                    .filter(
                        meta ->
                            string(meta, "annotations", MARK).equals("true")
                                && at(meta, "deletionTimestamp") == null)
                    .filter(
                        meta ->
                            items(at(meta, "ownerReferences")).stream()
                                .anyMatch(
                                    owner ->
                                        string(owner, "uid").equals(bind.pod.uid())
                                            && Boolean.TRUE.equals(at(owner, "controller"))))
                    .map(meta -> string(meta, "name"))
                    .toList());
  }

  /** Its finalizer would otherwise keep it for as long as the pod exists. */
  private Uni<Reply> delete(Bind bind, String name) {
    String path = ResourceClaims.path(bind.inNamespace(name));
    return api.persist(
            Call.mergePatch(path, JsonObject.of("metadata", JsonObject.of("finalizers", null))))
        .invoke(reply -> failUnlessGone(reply, "unprotect ResourceClaim " + name))
        .chain(() -> api.persist(Call.deleteNow(path, null)))
        .invoke(reply -> failUnlessGone(reply, "delete ResourceClaim " + name));
  }

  private Uni<Reply> setStatus(Bind bind, @Nullable JsonObject status) {
    return api.persist(
        Call.mergePatch(
            ApiPaths.of(bind.pod.ref()) + "/status",
            JsonObject.of(
                "metadata",
                JsonObject.of("uid", bind.pod.uid()),
                "status",
                JsonObject.of("extendedResourceClaimStatus", status))));
  }

  private static JsonObject manifest(Bind bind, Object wanted) {
    JsonObject owner =
        ApiType.of(ObjectKind.POD)
            .reference(bind.pod.ref())
            .put("controller", true)
            .put("blockOwnerDeletion", true);
    return JsonObject.of(
        "apiVersion", ResourceClaims.TYPE.apiVersion(),
        "kind", ResourceClaims.TYPE.kind(),
        "metadata",
            JsonObject.of(
                "generateName", bind.pod.ref().name() + "-extended-resources-",
                "annotations", JsonObject.of(MARK, "true"),
                "finalizers", JsonArray.of("resource.kubernetes.io/delete-protection"),
                "ownerReferences", JsonArray.of(owner)),
        "spec",
            JsonObject.of(
                "devices", JsonObject.of("requests", items(at(wanted, "deviceRequests")))));
  }

  private static String collection(Bind bind) {
    return ResourceClaims.TYPE.collection(bind.pod.ref().namespace());
  }

  private static void failUnlessGone(Reply reply, String doing) {
    if (!reply.gone()) {
      throw reply.failure(doing);
    }
  }
}
