package dev.berth.kube.client;

import dev.berth.core.model.Ref;
import dev.berth.kube.json.Jsons;
import io.fabric8.kubernetes.api.model.DeleteOptions;
import io.fabric8.kubernetes.api.model.DeleteOptionsBuilder;
import io.fabric8.kubernetes.api.model.policy.v1.Eviction;
import io.fabric8.kubernetes.api.model.policy.v1.EvictionBuilder;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * One request to the API server.
 *
 * @param body JSON, or null for none
 */
public record Call(
    String method, String path, String contentType, @Nullable String body, String accept) {
  private static final String JSON = "application/json";
  private static final Pattern NAMESPACE = Pattern.compile("/namespaces/([^/?]+)");

  Call(String method, String path, String contentType, @Nullable String body) {
    this(method, path, contentType, body, JSON);
  }

  /** Lists objects without their specs and statuses. */
  public static Call getMetadata(String path) {
    return new Call(
        "GET", path, JSON, null, JSON + ";as=PartialObjectMetadataList;g=meta.k8s.io;v=v1");
  }

  /**
   * The same write, answered with only the object's metadata. A pod can be many times that size.
   */
  public Call briefly() {
    return new Call(
        method,
        path,
        contentType,
        body,
        JSON + ";as=PartialObjectMetadata;g=meta.k8s.io;v=v1," + JSON);
  }

  /** The same call with a query parameter, unless its value is empty. */
  public Call with(String parameter, String value) {
    return value.isEmpty()
        ? this
        : new Call(
            method,
            path + (path.contains("?") ? "&" : "?") + parameter + "=" + ApiPaths.escape(value),
            contentType,
            body,
            accept);
  }

  /** Empty for a call that is about no namespace. */
  public String namespace() {
    Matcher namespace = NAMESPACE.matcher(path);
    return namespace.find() ? namespace.group(1) : "";
  }

  public static Call get(String path) {
    return new Call("GET", path, JSON, null);
  }

  public static Call create(String collection, JsonObject object) {
    return new Call("POST", collection, JSON, object.encode());
  }

  public static Call replace(String path, JsonObject object) {
    return new Call("PUT", path, JSON, object.encode());
  }

  public static Call mergePatch(String path, JsonObject patch) {
    return new Call("PATCH", path, "application/merge-patch+json", patch.encode());
  }

  /** Makes an object, or sets these fields of it. */
  public static Call apply(String path, String manager, JsonObject object) {
    return new Call(
        "PATCH",
        path + "?force=true&fieldManager=" + manager,
        "application/apply-patch+yaml",
        object.encode());
  }

  public static Call jsonPatch(String path, JsonArray patch) {
    return new Call("PATCH", path, "application/json-patch+json", patch.encode());
  }

  public static Call strategicPatch(String path, JsonObject patch) {
    return new Call("PATCH", path, "application/strategic-merge-patch+json", patch.encode());
  }

  /** Deletes that object and no later one of its name, with its own grace period. */
  public static Call delete(String path, String uid) {
    return delete(path, JsonObject.of("preconditions", JsonObject.of("uid", uid)));
  }

  /** The same, with this grace period. */
  public static Call delete(String path, String uid, long graceSeconds) {
    return delete(
        path,
        JsonObject.of(
            "gracePeriodSeconds", graceSeconds, "preconditions", JsonObject.of("uid", uid)));
  }

  /** Deletes an object only if it is exactly as it was read. */
  public static Call deleteUnchanged(String path, String uid, String version) {
    return delete(
        path,
        JsonObject.of("preconditions", JsonObject.of("uid", uid, "resourceVersion", version)));
  }

  /** Evicts that pod and no later one of its name, if its disruption budget allows. */
  public static Call evict(Ref pod, boolean dryRun) {
    DeleteOptions options =
        new DeleteOptionsBuilder().withNewPreconditions(null, pod.uid()).build();
    Eviction eviction =
        new EvictionBuilder()
            .withNewMetadata()
            .withName(pod.name())
            .endMetadata()
            .withDeleteOptions(options)
            .build();
    return create(
        ApiPaths.of(pod) + "/eviction" + (dryRun ? "?dryRun=All" : ""), Jsons.of(eviction));
  }

  /** Deletes with no grace period. */
  public static Call deleteNow(String path, @Nullable String uid) {
    JsonObject options = JsonObject.of("gracePeriodSeconds", 0);
    return delete(
        path, uid == null ? options : options.put("preconditions", JsonObject.of("uid", uid)));
  }

  private static Call delete(String path, JsonObject options) {
    return new Call(
        "DELETE",
        path,
        JSON,
        options.put("kind", "DeleteOptions").put("apiVersion", "v1").encode());
  }
}
