package dev.berth.registration;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.berth.config.KeyPem;
import dev.berth.kube.calls.Webhooks;
import dev.berth.kube.client.SelfSigned;
import dev.berth.kube.json.Fields;
import dev.berth.kube.json.Trees;
import io.vertx.core.json.JsonObject;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What the webhook's Secret holds. The next certificate is trusted for a whole period before it is
 * served, and the last one for a period after, so no replica and no API server can be too early or
 * too late.
 *
 * @param next null unless Berth wrote the Secret
 * @param bundle the last, the current and the next certificate
 */
record Keyring(@Nullable KeyPem current, @Nullable KeyPem next, String bundle, Instant rotatedAt) {
  static final Keyring EMPTY = new Keyring(null, null, "", Instant.EPOCH);

  /** How long Berth may be down before its certificates have run out. */
  private static final Duration SLACK = Duration.ofDays(365);

  static Keyring read(JsonObject secret) {
    return new Keyring(
        pair(secret, "tls"),
        pair(secret, "next"),
        field(secret, "ca.crt"),
        Fields.time(field(secret, "rotated-at")));
  }

  Instant due(Duration period) {
    return current == null || next == null ? Instant.EPOCH : rotatedAt.plus(period);
  }

  /** It blocks. */
  Keyring rotated(Instant now, Duration period) {
    Supplier<KeyPem> fresh =
        () ->
            SelfSigned.make(Webhooks.HOST, Webhooks.HOST, now, SLACK.plus(period.multipliedBy(2)));
    KeyPem served = next != null && now.isBefore(rotatedAt.plus(SLACK)) ? next : fresh.get();
    KeyPem following = fresh.get();
    return new Keyring(
        served,
        following,
        (current == null ? "" : current.certificate())
            + served.certificate()
            + following.certificate(),
        now);
  }

  String caBundle() {
    return encode(bundle);
  }

  /** The data of the Secret. */
  JsonObject data() {
    JsonObject data =
        JsonObject.of("ca.crt", caBundle(), "rotated-at", encode(rotatedAt.toString()));
    Map.of("tls", requireNonNull(current), "next", requireNonNull(next))
        .forEach(
            (name, pair) ->
                data.put(name + ".crt", encode(pair.certificate()))
                    .put(name + ".key", encode(pair.key())));
    return data;
  }

  private static @Nullable KeyPem pair(JsonObject secret, String name) {
    KeyPem pair = new KeyPem(field(secret, name + ".crt"), field(secret, name + ".key"));
    return pair.certificate().contains("-----END") && pair.key().contains("-----END") ? pair : null;
  }

  private static String field(JsonObject secret, String name) {
    return new String(Base64.getDecoder().decode(Trees.string(secret, "data", name)), UTF_8);
  }

  private static String encode(String text) {
    return Base64.getEncoder().encodeToString(text.getBytes(UTF_8));
  }
}
