package dev.berth.kube.convert;

import dev.berth.api.Names;
import dev.berth.core.model.pod.ClaimEntry;
import dev.berth.core.model.pod.ClaimUse;
import dev.berth.kube.json.Trees;
import io.vertx.core.json.DecodeException;
import io.vertx.core.json.Json;
import io.vertx.core.json.JsonArray;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads the annotation by which a VM, a VMI or a pod names its claims. */
public final class ClaimAnnotations {
  private static final int MAX_ENTRIES = 64;
  private static final int MAX_LENGTH = 32 << 10;
  private static final Pattern NAME = Pattern.compile("[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?");

  private ClaimAnnotations() {}

  /** Reads either form: names joined by commas, or JSON, which can also hold templates. */
  public static ClaimUse read(@Nullable String value, boolean templatesAllowed) {
    if (value == null) {
      return ClaimUse.NONE;
    }
    try {
      require(value.length() <= MAX_LENGTH, "it is longer than 32 KiB");
      require(!value.isBlank(), "it names no claim");
      String trimmed = value.strip();
      List<ClaimEntry> entries =
          trimmed.startsWith("[") || trimmed.startsWith("{")
              ? fromJson(trimmed)
              : Stream.of(trimmed.split(",", -1))
                  .<ClaimEntry>map(name -> new ClaimEntry.Named(name(name.strip())))
                  .toList();
      require(!entries.isEmpty(), "it names no claim");
      require(entries.size() <= MAX_ENTRIES, "it has more than " + MAX_ENTRIES + " entries");
      Set<ClaimEntry> seen = new HashSet<>();
      for (ClaimEntry entry : entries) {
        if (entry instanceof ClaimEntry.Named named) {
          require(seen.add(entry), "it names claim " + named.claim() + " twice");
        } else {
          require(templatesAllowed, "only a VM can have a claimTemplate");
        }
      }
      return new ClaimUse(entries, null);
    } catch (IllegalArgumentException e) {
      return new ClaimUse(
          List.of(), "annotation " + Names.CLAIMS + " is not allowed: " + e.getMessage());
    }
  }

  private static List<ClaimEntry> fromJson(String text) {
    Object parsed;
    try {
      parsed = Json.decodeValue(text);
    } catch (DecodeException e) {
      throw new IllegalArgumentException(
          "it is not one JSON list: "
              + String.valueOf(e.getMessage()).lines().findFirst().orElse(""),
          e);
    }
    require(parsed instanceof JsonArray, "its JSON must be a list");
    return Trees.items(parsed).stream().map(ClaimAnnotations::entry).toList();
  }

  private static ClaimEntry entry(@Nullable Object item) {
    Set<?> keys = Trees.fields(item).keySet();
    if (keys.equals(Set.of("claim"))) {
      return new ClaimEntry.Named(name(Trees.string(item, "claim")));
    }
    require(
        keys.equals(Set.of("claimTemplate")),
        "each entry must have exactly one key, claim or claimTemplate");
    Map<?, ?> template = Trees.fields(Trees.at(item, "claimTemplate"));
    require(
        template.keySet().equals(Set.of("className", "count")),
        "a claimTemplate must have exactly the keys className and count");
    int count = template.get("count") instanceof Integer given ? given : 0;
    require(count >= 1, "a claimTemplate's count must be a whole number of at least 1");
    return new ClaimEntry.Template(name(Trees.string(template, "className")), count);
  }

  private static String name(String text) {
    require(
        NAME.matcher(text).matches(),
        "\"" + text.substring(0, Math.min(text.length(), 60)) + "\" is not a name");
    return text;
  }

  private static void require(boolean condition, String problem) {
    if (!condition) {
      throw new IllegalArgumentException(problem);
    }
  }
}
