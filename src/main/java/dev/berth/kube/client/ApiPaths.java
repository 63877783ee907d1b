package dev.berth.kube.client;

import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Ref;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;

/** Where objects are in the API. Names are escaped, since some come from users' annotations. */
public final class ApiPaths {
  private ApiPaths() {}

  public static String collection(String apiVersion, String namespace, String plural) {
    return (apiVersion.contains("/") ? "/apis/" : "/api/")
        + apiVersion
        + (namespace.isEmpty() ? "" : "/namespaces/" + escape(namespace))
        + "/"
        + plural;
  }

  public static String object(String apiVersion, String plural, Key key) {
    return collection(apiVersion, key.namespace(), plural) + "/" + escape(key.name());
  }

  public static String of(Ref ref) {
    return of(ref.kind(), ref.key());
  }

  public static String of(ObjectKind kind, Key key) {
    return ApiType.of(kind).collection(key.namespace()) + "/" + escape(key.name());
  }

  public static String pod(Key key) {
    return object("v1", "pods", key);
  }

  public static String podsLabelled(String namespace, String label, String value) {
    return collection("v1", namespace, "pods") + "?labelSelector=" + escape(label + "=" + value);
  }

  /** The pods of all namespaces with a label, on one node or, if that is empty, on none yet. */
  public static String unfinishedPods(String node, String label, String value) {
    return podsLabelled("", label, value)
        + "&fieldSelector="
        + escape("spec.nodeName=" + node + ",status.phase!=Succeeded,status.phase!=Failed");
  }

  static String escape(String text) {
    return URLEncoder.encode(text, StandardCharsets.UTF_8);
  }
}
