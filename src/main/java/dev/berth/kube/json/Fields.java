package dev.berth.kube.json;

import com.google.common.collect.Interner;
import com.google.common.collect.Interners;
import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Owner;
import dev.berth.core.model.Quantities;
import dev.berth.core.model.Ref;
import dev.berth.core.model.Resources;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.Quantity;
import java.time.Instant;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.format.DateTimeParseException;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Reads fields of API objects, where absent and empty mean the same. */
public final class Fields {
  private static final DateTimeFormatter MILLIS =
      new DateTimeFormatterBuilder().appendInstant(3).toFormatter(Locale.ROOT);

  /** The pods of one workload have the same owner, and often the same labels. */
  private static final Interner<Owner> OWNERS = Interners.newWeakInterner();

  private static final Interner<Map<String, String>> LABELS = Interners.newWeakInterner();

  private Fields() {}

  public static <T> List<T> list(@Nullable List<T> list) {
    return list == null ? List.of() : list;
  }

  public static <V> Map<String, V> map(@Nullable Map<String, V> map) {
    return map == null ? Map.of() : map;
  }

  public static String text(@Nullable String text) {
    return text == null ? "" : text;
  }

  public static @Nullable String nonEmpty(@Nullable String text) {
    return text == null || text.isEmpty() ? null : text;
  }

  public static <T> @Nullable List<T> nonEmpty(List<T> list) {
    return list.isEmpty() ? null : list;
  }

  public static Ref ref(ObjectKind kind, ObjectMeta meta) {
    return new Ref(
        kind,
        text(meta.getUid()),
        new Key(text(meta.getNamespace()).intern(), text(meta.getName())));
  }

  /** A time, or the epoch if it is absent or unreadable. */
  public static Instant time(@Nullable String text) {
    try {
      return text == null ? Instant.EPOCH : Instant.parse(text);
    } catch (DateTimeParseException e) {
      return Instant.EPOCH;
    }
  }

  /** A time in RFC 3339, with milliseconds. */
  public static String withMillis(Instant time) {
    return MILLIS.format(time);
  }

  /** Labels with their strings shared, since most repeat across thousands of objects. */
  public static Map<String, String> labels(ObjectMeta meta) {
    return interned(meta.getLabels());
  }

  /** The same for a selector. */
  public static Map<String, String> interned(@Nullable Map<String, String> given) {
    Map<String, String> labels = new HashMap<>();
    map(given).forEach((key, value) -> labels.put(key.intern(), text(value).intern()));
    return LABELS.intern(Map.copyOf(labels));
  }

  public static @Nullable Owner controller(ObjectMeta meta) {
    for (OwnerReference owner : list(meta.getOwnerReferences())) {
      if (Boolean.TRUE.equals(owner.getController())) {
        return OWNERS.intern(
            new Owner(owner.getApiVersion(), owner.getKind(), owner.getName(), owner.getUid()));
      }
    }
    return null;
  }

  /** Amounts in the scheduler's units. One that cannot be read counts as more than any node has. */
  public static Resources resources(@Nullable Map<String, Quantity> quantities) {
    Map<String, Long> amounts = new HashMap<>();
    map(quantities)
        .forEach(
            (name, quantity) ->
                amounts.put(
                    name.intern(),
                    Quantities.parse(quantity == null ? "0" : quantity.toString())
                        .map(amount -> Quantities.units(name, amount))
                        .orElse(Quantities.MAX)));
    return new Resources(amounts);
  }
}
