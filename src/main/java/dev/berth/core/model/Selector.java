package dev.berth.core.model;

import java.util.List;
import java.util.Map;

/** A label selector. */
public record Selector(List<Requirement> requirements) {
  public static final Selector ALL = new Selector(List.of());

  /** What an absent selector means. */
  public static final Selector NONE = new Selector(List.of(new Requirement("", "In", List.of())));

  public boolean matches(Map<String, String> labels) {
    return Requirement.allMatch(requirements, labels);
  }
}
