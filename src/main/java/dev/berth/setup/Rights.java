package dev.berth.setup;

import dev.berth.api.Names;
import dev.berth.config.Settings;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.Reply;
import dev.berth.kube.json.Trees;
import dev.berth.kube.manifests.Document;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Asks the API server whether Berth's account has each right that the shipped roles give it. */
record Rights(Api api, Shipped shipped, Settings settings) {
  static final String ACCOUNT = "system:serviceaccount:" + Names.NAMESPACE + ":berth";
  private static final int AT_ONCE = 16;

  record Right(String namespace, String group, String resource, String name, String verb) {
    @Override
    public String toString() {
      return verb
          + " "
          + resource
          + (group.isEmpty() ? "" : "." + group)
          + (name.isEmpty() ? "" : " " + name)
          + (namespace.isEmpty() ? "" : " in " + namespace);
    }
  }

  Finding check() {
    List<Right> rights =
        Stream.concat(shipped.of("ClusterRole").stream(), shipped.of("Role").stream())
            .filter(this::needed)
            .flatMap(this::rights)
            .toList();
    List<String> missing = new ArrayList<>();
    for (int from = 0; from < rights.size(); from += AT_ONCE) {
      List<Right> some = rights.subList(from, Math.min(rights.size(), from + AT_ONCE));
      List<CompletableFuture<Reply>> replies =
          some.stream().map(right -> api.transport().send(review(ACCOUNT, right))).toList();
      for (int i = 0; i < some.size(); i++) {
        if (!allowed(replies.get(i).join())) {
          missing.add(some.get(i).toString());
        }
      }
    }
    return missing.isEmpty()
        ? Finding.ok("rbac", "Berth's account has the " + rights.size() + " rights that it needs")
        : Finding.error(
            "rbac", "Berth's account may not " + Finding.some(missing), Shipped.INSTALL);
  }

  private boolean needed(Document role) {
    return switch (role.key().name()) {
      case "berth-reader" -> true;
      case "berth", "berth-election" -> !settings.observes();
      case "berth-binder" -> !settings.observes() && settings.binder().enabled();
      default -> false;
    };
  }

  private Stream<Right> rights(Document role) {
    String given = role.key().namespace();
    String namespace =
        role.key().name().equals("berth-election")
            ? settings.election().lease().namespace()
            : given.isEmpty() || given.equals(Names.NAMESPACE)
                ? given
                : settings.reservation().namespace();
    return Trees.items(role.json().getValue("rules")).stream()
        .flatMap(
            rule ->
                each(rule, "apiGroups")
                    .flatMap(
                        group ->
                            each(rule, "resources")
                                .flatMap(
                                    resource ->
                                        each(rule, "verbs")
                                            .map(
                                                verb ->
                                                    new Right(
                                                        namespace,
                                                        group,
                                                        resource,
                                                        each(rule, "resourceNames")
                                                            .findFirst()
                                                            .orElse(""),
                                                        verb)))));
  }

  private static Stream<String> each(@Nullable Object rule, String field) {
    return Trees.items(Trees.at(rule, field)).stream().map(String::valueOf);
  }

  static boolean allowed(Reply review) {
    return Boolean.TRUE.equals(
        Trees.at(review.orFail("review an account's rights").json(), "status", "allowed"));
  }

  static Call review(String account, Right right) {
    String[] parts = right.resource().split("/", 2);
    JsonObject attributes =
        JsonObject.of(
            "namespace",
            right.namespace(),
            "group",
            right.group(),
            "resource",
            parts[0],
            "subresource",
            parts.length > 1 ? parts[1] : "",
            "name",
            right.name(),
            "verb",
            right.verb());
    return Call.create(
        "/apis/authorization.k8s.io/v1/subjectaccessreviews",
        JsonObject.of(
            "spec",
            JsonObject.of(
                "user",
                account,
                "groups",
                List.of(
                    "system:authenticated",
                    "system:serviceaccounts",
                    "system:serviceaccounts:" + account.split(":", -1)[2]),
                "resourceAttributes",
                attributes)));
  }
}
