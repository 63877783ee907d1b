package dev.berth.config;

import static java.util.Objects.requireNonNullElse;

import java.time.Duration;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * How BindRequests are carried out.
 *
 * @param plugins those that are enabled, in the order in which they run
 */
public record BinderSettings(
    boolean enabled,
    String schedulerName,
    Duration retryDelay,
    Duration maxRetryDelay,
    List<Plugin> plugins) {
  public static final String VOLUMES = "volumebinding";
  public static final String DEVICES = "dynamicresources";
  public static final String SHARING = "gpusharing";
  public static final String HAMI = "hamicore";

  private static final String KEY = "binder.plugins";
  private static final String TIMEOUT = "bindTimeoutSeconds";
  private static final String CDI = "cdiEnabled";

  /** One step before a bind. */
  public record Plugin(String name, boolean enabled, int priority, Map<String, String> arguments) {
    public Duration timeout() {
      return Duration.ofSeconds(Integer.parseInt(arguments.getOrDefault(TIMEOUT, "120")));
    }

    /** Null if it is not said here. */
    public @Nullable Boolean cdi() {
      return arguments.containsKey(CDI) ? Boolean.valueOf(arguments.get(CDI)) : null;
    }
  }

  static BinderSettings of(Values values) {
    Map<String, Plugin> plugins = new TreeMap<>();
    Stream.of(
            new Plugin(VOLUMES, true, 300, Map.of()),
            new Plugin(DEVICES, true, 200, Map.of()),
            new Plugin(SHARING, true, 100, Map.of()),
            new Plugin(HAMI, values.flag("sharing.hamiCore"), 50, Map.of()))
        .forEach(plugin -> plugins.put(plugin.name(), plugin));
    values
        .object(KEY)
        .forEach(
            (name, given) -> {
              Plugin standard = plugins.get(name);
              if (standard == null) {
                throw values.bad(
                    KEY, "about " + String.join(", ", plugins.keySet()) + ", and not " + name);
              }
              plugins.put(name, merge(values, standard, given));
            });
    List<Plugin> inOrder =
        plugins.values().stream()
            .filter(Plugin::enabled)
            .sorted(Comparator.comparing(plugin -> -(long) plugin.priority()))
            .toList();
    List<String> names = inOrder.stream().map(Plugin::name).toList();
    if (names.contains(HAMI) && !names.subList(0, names.indexOf(HAMI)).contains(SHARING)) {
      throw values.bad(KEY, "such that " + HAMI + " runs after " + SHARING);
    }
    return new BinderSettings(
        values.flag("binder.enabled"),
        values.matching("binder.schedulerName", Forms.NAME, "a scheduler's name"),
        values.duration("binder.retryDelay"),
        values.duration("binder.maxRetryDelay"),
        inOrder);
  }

  private static Plugin merge(Values values, Plugin standard, @Nullable Object given) {
    Map<?, ?> fields = given instanceof Map<?, ?> map ? map : Map.of();
    Object enabled = requireNonNullElse(fields.get("enabled"), standard.enabled());
    Object priority = requireNonNullElse(fields.get("priority"), standard.priority());
    if ((given != null && !(given instanceof Map))
        || !Set.of("enabled", "priority", "arguments").containsAll(fields.keySet())
        || !(enabled instanceof Boolean on)
        || !(priority instanceof Integer order)
        || !(requireNonNullElse(fields.get("arguments"), Map.of()) instanceof Map<?, ?> written)) {
      throw values.bad(
          KEY,
          "such that " + standard.name() + " has only enabled, a whole priority and arguments");
    }
    Map<String, String> arguments = new HashMap<>();
    written.forEach((name, value) -> arguments.put(String.valueOf(name), String.valueOf(value)));
    if (!arguments.getOrDefault(TIMEOUT, "1").matches("[1-9]\\d{0,5}")
        || !arguments.getOrDefault(CDI, "true").matches("(?i)true|false")) {
      throw values.bad(
          KEY, "such that " + TIMEOUT + " is seconds and " + CDI + " is true or false");
    }
    return new Plugin(standard.name(), on, order, Map.copyOf(arguments));
  }
}
