package dev.berth.kube.convert;

import dev.berth.kube.json.Fields;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The annotation that carries each spread constraint's {@code minDomains} past the scheduler. */
public final class MinDomains {
  /** The {@code whenUnsatisfiable} of a constraint that must hold. */
  public static final String HARD = "DoNotSchedule";

  private static final Pattern ENTRY = Pattern.compile("([^,=]+)=(\\d{1,10})(?:,|$)");

  private MinDomains() {}

  public static Map<String, Integer> read(@Nullable String annotation) {
    Map<String, Integer> byKey = new TreeMap<>();
    Matcher entry = ENTRY.matcher(Fields.text(annotation));
    while (entry.find()) {
      byKey.put(entry.group(1), (int) Math.min(Long.parseLong(entry.group(2)), Integer.MAX_VALUE));
    }
    return byKey;
  }

  public static String write(Map<String, Integer> byKey) {
    return byKey.entrySet().stream()
        .map(e -> e.getKey() + "=" + e.getValue())
        .collect(Collectors.joining(","));
  }
}
