package dev.berth.testing;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.ConfigBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.vertx.core.json.JsonObject;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A sandbox's etcd, reached past its API server. */
public final class Etcd implements AutoCloseable {
  private final KubernetesClient client;

  public Etcd(OwnSandbox own) {
    Map<String, String> flags = new HashMap<>();
    ProcessHandle.current()
        .children()
        .filter(child -> child.info().command().orElse("").endsWith("/etcd"))
        .map(etcd -> List.of(etcd.info().arguments().orElseThrow()))
        .filter(
            arguments -> arguments.get(0).contains(own.sandbox.adminKubeconfig().getParent() + "/"))
        .flatMap(List::stream)
        .map(flag -> flag.split("=", 2))
        .forEach(flag -> flags.put(flag[0], flag[flag.length - 1]));
    client =
        new KubernetesClientBuilder()
            .withConfig(
                new ConfigBuilder(Config.empty())
                    .withMasterUrl(flags.get("--listen-client-urls"))
                    .withCaCertFile(flags.get("--cert-file"))
                    .withClientCertFile(flags.get("--cert-file"))
                    .withClientKeyFile(flags.get("--key-file"))
                    .withClientKeyAlgo("EC")
                    .build())
            .build();
  }

  public void compact(String revision) {
    call("compaction", JsonObject.of("revision", revision));
  }

  /** The stored bytes, one to a character. */
  public String get(String key) {
    String value =
        call("range", JsonObject.of("key", encode(key)))
            .getJsonArray("kvs")
            .getJsonObject(0)
            .getString("value");
    return new String(Base64.getDecoder().decode(value), ISO_8859_1);
  }

  /** At most 128 at once. */
  public void put(Map<String, String> values) {
    call(
        "txn",
        JsonObject.of(
            "success",
            values.entrySet().stream()
                .map(
                    each ->
                        Map.of(
                            "requestPut",
                            Map.of("key", encode(each.getKey()), "value", encode(each.getValue()))))
                .toList()));
  }

  private JsonObject call(String method, JsonObject body) {
    String reply = client.raw("/v3/kv/" + method, "POST", body.encode());
    assertThat(reply).contains("header");
    return new JsonObject(reply);
  }

  private static String encode(String bytes) {
    return Base64.getEncoder().encodeToString(bytes.getBytes(ISO_8859_1));
  }

  @Override
  public void close() {
    client.close();
  }
}
