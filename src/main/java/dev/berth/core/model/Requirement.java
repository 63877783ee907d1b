package dev.berth.core.model;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One condition on a label or a field. An unknown operator matches nothing. */
public record Requirement(String key, String operator, List<String> values) {
  public static Requirement equal(String key, String value) {
    return new Requirement(key, "In", List.of(value));
  }

  public static boolean allMatch(List<Requirement> requirements, Map<String, String> labels) {
    for (Requirement requirement : requirements) {
      if (!requirement.accepts(labels.get(requirement.key))) {
        return false;
      }
    }
    return true;
  }

  public boolean accepts(@Nullable String value) {
    return switch (operator) {
      case "In" -> value != null && values.contains(value);
      case "NotIn" -> value == null || !values.contains(value);
      case "Exists" -> value != null;
      case "DoesNotExist" -> value == null;
      case "Gt" -> compare(value) > 0;
      case "Lt" -> compare(value) < 0;
      default -> false;
    };
  }

  /** Zero, which satisfies neither comparison, unless both sides are integers. */
  private int compare(@Nullable String value) {
    if (value == null || values.size() != 1) {
      return 0;
    }
    try {
      return Long.compare(Long.parseLong(value), Long.parseLong(values.get(0)));
    } catch (NumberFormatException notAnInteger) {
      return 0;
    }
  }
}
