package dev.berth.sandbox;

import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The annotations that steer the simulated kubelet, and the one that it reports in. */
public final class Knobs {
  /** On a pod, written by the kubelet: its device ids, joined by commas. */
  public static final String DEVICES = "sandbox.berth.dev/devices";

  /** On a pod: how long it runs before it succeeds, such as {@code 5s}. */
  public static final String RUN_FOR = "sandbox.berth.dev/run-for";

  /** On a pod: while {@code true}, a deleted pod stays Terminating. */
  public static final String HOLD_TERMINATION = "sandbox.berth.dev/hold-termination";

  /** On a node: its reservation pods stay {@code silent}, or they {@code fail}. */
  public static final String RESERVATIONS = "sandbox.berth.dev/reservations";

  private static final Pattern DURATION = Pattern.compile("(\\d{1,6})(ms|s|m|h)");

  private Knobs() {}

  static boolean holdsTermination(Pod pod) {
    return annotation(pod, HOLD_TERMINATION).equals("true");
  }

  static boolean silencesReservations(Node node) {
    return annotation(node, RESERVATIONS).equals("silent");
  }

  static boolean failsReservations(Node node) {
    return annotation(node, RESERVATIONS).equals("fail");
  }

  /** Empty if the annotation is absent or is no duration. */
  static Optional<Duration> runFor(Pod pod) {
    Matcher matcher = DURATION.matcher(annotation(pod, RUN_FOR));
    if (!matcher.matches()) {
      return Optional.empty();
    }
    long amount = Long.parseLong(matcher.group(1));
    return Optional.of(
        switch (matcher.group(2)) {
          case "ms" -> Duration.ofMillis(amount);
          case "s" -> Duration.ofSeconds(amount);
          case "m" -> Duration.ofMinutes(amount);
          default -> Duration.ofHours(amount);
        });
  }

  /** The empty string if it is absent. */
  static String annotation(HasMetadata object, String key) {
    Map<String, String> annotations = object.getMetadata().getAnnotations();
    return annotations == null ? "" : annotations.getOrDefault(key, "");
  }
}
