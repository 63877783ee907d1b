package dev.berth.config;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Settings by dotted key: the defaults, then a file, then {@code --set}. */
public final class Values {
  /** Keys whose value is a Kubernetes object of its own, and is replaced whole. */
  private static final Set<String> OBJECTS =
      Set.of(
          "binder.plugins",
          "budgets.default",
          "reservation.resources",
          "reservation.podSecurityContext",
          "reservation.containerSecurityContext");

  private static final String SET = "--set";

  private record Value(Object content, String source, @Nullable Path folder) {}

  private final Map<String, Value> values = new LinkedHashMap<>();

  private Values() {}

  public static Values load(@Nullable Path file, List<String> assignments) {
    return load(List.of(), file, assignments);
  }

  /**
   * What was published may be from a later version, so a key that is not known is skipped there.
   */
  static Values load(List<String> published, @Nullable Path file, List<String> assignments) {
    Values loaded = new Values();
    loaded.merge("", ConfigFile.defaults(), "the defaults", null, true);
    published.stream()
        .filter(each -> loaded.values.containsKey(each.replaceFirst("=.*", "")))
        .forEach(loaded::assign);
    if (file != null) {
      loaded.merge(
          "", ConfigFile.read(file), file.toString(), file.toAbsolutePath().getParent(), false);
    }
    assignments.forEach(loaded::assign);
    return loaded;
  }

  /** The settings that {@code --set} changed, as a file that sets them the same. */
  public String assignedAsYaml() {
    Map<String, Object> root = new LinkedHashMap<>();
    Map<String, Map<String, Object>> sections = new HashMap<>();
    values.forEach(
        (key, value) -> {
          int dot = key.indexOf('.');
          if (value.source().equals(SET) && dot < 0) {
            root.put(key, value.content());
          } else if (value.source().equals(SET)) {
            Map<String, Object> section =
                sections.computeIfAbsent(key.substring(0, dot), name -> new LinkedHashMap<>());
            section.put(key.substring(dot + 1), value.content());
            root.put(key.substring(0, dot), section);
          }
        });
    return ConfigFile.write(root);
  }

  String text(String key) {
    Object content = value(key).content();
    if (content instanceof Map || content instanceof List) {
      throw bad(key, "a single value");
    }
    return content.toString();
  }

  String matching(String key, Pattern form, String expected) {
    if (!form.matcher(text(key)).matches()) {
      throw bad(key, expected);
    }
    return text(key);
  }

  String oneOf(String key, Set<String> choices) {
    if (!choices.contains(text(key))) {
      throw bad(key, "one of " + String.join(", ", new TreeSet<>(choices)));
    }
    return text(key);
  }

  boolean flag(String key) {
    return oneOf(key, Set.of("true", "false")).equals("true");
  }

  int number(String key, int min, int max) {
    String text = text(key);
    if (!text.matches("\\d{1,9}") || Integer.parseInt(text) < min || Integer.parseInt(text) > max) {
      throw bad(key, "a whole number from " + min + " to " + max);
    }
    return Integer.parseInt(text);
  }

  Duration duration(String key) {
    return Durations.parse(text(key))
        .filter(duration -> !duration.isZero())
        .orElseThrow(() -> bad(key, "a duration above zero, such as 40s or 5m"));
  }

  Duration durationOrZero(String key) {
    return Durations.parse(text(key)).orElseThrow(() -> bad(key, "a duration, such as 0s or 30s"));
  }

  @Nullable Path path(String key) {
    Path folder = value(key).folder();
    try {
      return text(key).isEmpty()
          ? null
          : folder == null ? Path.of(text(key)) : folder.resolve(text(key));
    } catch (java.nio.file.InvalidPathException e) {
      throw bad(key, "a file's path");
    }
  }

  List<String> list(String key) {
    if (value(key).content() instanceof List<?> items
        && items.stream().allMatch(item -> item instanceof String || item instanceof Number)) {
      return items.stream().map(Object::toString).toList();
    }
    throw bad(key, "a list, such as [a, b]");
  }

  List<String> list(String key, Pattern form, String expected) {
    List<String> items = list(key);
    if (!items.stream().allMatch(form.asMatchPredicate())) {
      throw bad(key, "a list of " + expected);
    }
    return items;
  }

  Map<String, Object> object(String key) {
    if (!(value(key).content() instanceof Map<?, ?> map)) {
      throw bad(key, "a mapping");
    }
    Map<String, Object> copy = new LinkedHashMap<>();
    map.forEach((name, content) -> copy.put(String.valueOf(name), content));
    return Collections.unmodifiableMap(copy);
  }

  ConfigException bad(String key, String expected) {
    Value value = value(key);
    String shown =
        value.content() instanceof Map
            ? "a mapping"
            : '"' + shorten(value.content().toString()) + '"';
    return new ConfigException(
        "%s: %s is %s, and must be %s".formatted(value.source(), key, shown, expected));
  }

  private Value value(String key) {
    return requireNonNull(values.get(key), key);
  }

  private void merge(
      String prefix, Map<?, ?> map, String source, @Nullable Path folder, boolean define) {
    map.forEach(
        (name, content) -> {
          String key = prefix + name;
          boolean section =
              define ? content instanceof Map && !OBJECTS.contains(key) : isSection(key);
          if (!section && !define) {
            requireKnown(key, source);
          }
          if (section && content instanceof Map<?, ?> inner) {
            merge(key + ".", inner, source, folder, define);
          } else if (section && content != null) {
            throw new ConfigException(source + ": " + key + " is a section, and must be a mapping");
          } else if (content != null) {
            values.put(key, new Value(content, source, folder));
          }
        });
  }

  private void assign(String assignment) {
    int equals = assignment.indexOf('=');
    if (equals < 1) {
      throw new ConfigException("--set " + shorten(assignment) + ": must be KEY=VALUE");
    }
    String key = assignment.substring(0, equals);
    String text = assignment.substring(equals + 1);
    requireKnown(key, SET);
    boolean list = value(key).content() instanceof List;
    Object content = text;
    if (OBJECTS.contains(key) || (list && text.startsWith("["))) {
      content = requireNonNullElse(ConfigFile.parse(text, "--set " + key), Map.of());
    } else if (list) {
      content =
          Stream.of(text.split(",")).map(String::strip).filter(item -> !item.isEmpty()).toList();
    }
    values.put(key, new Value(content, SET, null));
  }

  private boolean isSection(String key) {
    return values.keySet().stream().anyMatch(known -> known.startsWith(key + "."));
  }

  private void requireKnown(String key, String source) {
    if (values.containsKey(key)) {
      return;
    }
    String section = isSection(key) ? key + "." : key.substring(0, key.lastIndexOf('.') + 1);
    String prefix =
        section.isEmpty() || isSection(section.substring(0, section.length() - 1)) ? section : "";
    String known =
        values.keySet().stream()
            .filter(other -> other.startsWith(prefix))
            .map(other -> prefix + other.substring(prefix.length()).replaceFirst("\\..*", ""))
            .distinct()
            .collect(Collectors.joining(", "));
    throw new ConfigException(
        "%s: unknown setting %s; there are %s".formatted(source, shorten(key), known));
  }

  private static String shorten(String text) {
    return text.length() > 80 ? text.substring(0, 80) + "..." : text;
  }
}
