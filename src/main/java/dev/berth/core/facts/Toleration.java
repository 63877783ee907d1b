package dev.berth.core.facts;

import org.jspecify.annotations.Nullable;

/** A toleration. An empty key or effect matches any. */
public record Toleration(
    String key, String operator, String value, String effect, @Nullable Long seconds) {

  boolean tolerates(Taint taint) {
    return (effect.isEmpty() || effect.equals(taint.effect()))
        && (key.isEmpty() || key.equals(taint.key()))
        && switch (operator) {
          case "Exists" -> true;
          case "", "Equal" -> value.equals(taint.value());
          default -> false;
        };
  }
}
