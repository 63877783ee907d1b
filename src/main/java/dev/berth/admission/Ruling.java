package dev.berth.admission;

import io.smallrye.mutiny.Uni;
import io.vertx.core.json.JsonArray;
import java.util.List;
import java.util.stream.Stream;

/** The webhook's answer about one object. */
sealed interface Ruling {
  /** It may be stored, once the JSON patch is applied. */
  record Allow(JsonArray patch, List<String> warnings) implements Ruling {}

  record Refuse(String message) implements Ruling {}

  /** Refused with status 429, on which a drain waits and asks again. */
  record NotYet(String message) implements Ruling {}

  static Ruling unchanged(String... warnings) {
    return new Allow(new JsonArray(), List.of(warnings));
  }

  /** The same ruling with more warnings, if it allows the object. */
  default Ruling warning(List<String> more) {
    return this instanceof Allow allow && !more.isEmpty()
        ? new Allow(allow.patch(), Stream.concat(allow.warnings().stream(), more.stream()).toList())
        : this;
  }

  /** For a ruling that needed no look-up. */
  default Uni<Ruling> now() {
    return Uni.createFrom().item(this);
  }
}
