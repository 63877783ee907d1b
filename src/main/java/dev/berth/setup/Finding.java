package dev.berth.setup;

import java.util.List;

/**
 * The result of one check.
 *
 * @param fix what to do about it; empty if all is well
 */
public record Finding(String level, String check, String message, String fix) {
  static Finding ok(String check, String message) {
    return new Finding("ok", check, message, "");
  }

  /** Some workloads will not run as they should. */
  static Finding warning(String check, String message, String fix) {
    return new Finding("warning", check, message, fix);
  }

  /** Berth cannot work, or cannot keep its promises. */
  static Finding error(String check, String message, String fix) {
    return new Finding("error", check, message, fix);
  }

  public boolean failed() {
    return level.equals("error");
  }

  /** The first few of some names. */
  static String some(List<String> names) {
    return String.join(", ", names.subList(0, Math.min(5, names.size())))
        + (names.size() > 5 ? " and " + (names.size() - 5) + " more" : "");
  }
}
