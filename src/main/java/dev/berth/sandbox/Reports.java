package dev.berth.sandbox;

import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.Pod;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;

/**
 * The statuses that a kubelet reports, as parts of a strategic merge patch. Such a patch merges
 * conditions by type, so those of other writers stay.
 */
final class Reports {
  private Reports() {}

  static Map<String, Object> waiting(Pod pod, MapNeeds.Unmet unmet) {
    Map<String, Object> state =
        Map.of("waiting", Map.of("reason", unmet.reason(), "message", unmet.message()));
    return status(pod, "Pending", state, state);
  }

  /** Init containers end with this message. */
  static Map<String, Object> running(Pod pod, String initMessage) {
    return status(
        pod,
        "Running",
        Map.of("running", Map.of("startedAt", now())),
        exited(0, "Completed", initMessage));
  }

  static Map<String, Object> succeeded(Pod pod) {
    return status(pod, "Succeeded", exited(0, "Completed"), exited(0, "Completed"));
  }

  static Map<String, Object> failed(Pod pod, int exitCode) {
    return status(pod, "Failed", exited(exitCode, "Error"), exited(0, "Completed"));
  }

  static Map<String, Object> rejected(String reason, String message) {
    return Map.of("phase", "Failed", "reason", reason, "message", "Pod was rejected: " + message);
  }

  private static Map<String, Object> status(
      Pod pod, String phase, Map<String, Object> state, Map<String, Object> initState) {
    boolean ready = phase.equals("Running");
    List<Object> inits = new ArrayList<>();
    for (Container init : pod.getSpec().getInitContainers()) {
      inits.add(container(init, "Always".equals(init.getRestartPolicy()) ? state : initState));
    }
    Map<String, Object> status = new HashMap<>();
    status.put("phase", phase);
    status.put("startTime", Objects.requireNonNullElse(pod.getStatus().getStartTime(), now()));
    status.put("initContainerStatuses", inits);
    status.put(
        "containerStatuses",
        pod.getSpec().getContainers().stream().map(c -> container(c, state)).toList());
    status.put(
        "conditions",
        Stream.of(
                condition("PodScheduled", true),
                condition("Initialized", inits.isEmpty() || !phase.equals("Pending")),
                condition("ContainersReady", ready),
                condition("Ready", ready))
            .filter(condition -> isNews(pod, condition))
            .toList());
    return status;
  }

  private static boolean isNews(Pod pod, Map<String, String> condition) {
    return pod.getStatus().getConditions().stream()
        .noneMatch(
            old ->
                old.getType().equals(condition.get("type"))
                    && old.getStatus().equals(condition.get("status")));
  }

  private static Map<String, Object> container(Container container, Map<String, Object> state) {
    boolean running = state.containsKey("running");
    return Map.of(
        "name",
        container.getName(),
        "image",
        container.getImage(),
        "imageID",
        "",
        "ready",
        running,
        "started",
        running,
        "restartCount",
        0,
        "state",
        state);
  }

  private static Map<String, Object> exited(int code, String reason) {
    return exited(code, reason, "");
  }

  private static Map<String, Object> exited(int code, String reason, String message) {
    return Map.of(
        "terminated",
        Map.of("exitCode", code, "reason", reason, "message", message, "finishedAt", now()));
  }

  private static Map<String, String> condition(String type, boolean holds) {
    return Map.of("type", type, "status", holds ? "True" : "False", "lastTransitionTime", now());
  }

  private static String now() {
    return Instant.now().truncatedTo(ChronoUnit.SECONDS).toString();
  }
}
