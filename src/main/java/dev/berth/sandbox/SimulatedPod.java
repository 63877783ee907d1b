package dev.berth.sandbox;

import dev.berth.api.GpuProbe;
import dev.berth.api.KaiNames;
import dev.berth.kube.json.Fields;
import dev.berth.sandbox.Devices.Device;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One bound pod's life on a simulated node: from its latest version to the next step. */
final class SimulatedPod {
  private static final String RESERVATION_NAMESPACE = "kai-resource-reservation";
  private static final int KILLED_BY_SIGTERM = 143;

  private final Devices devices;
  private Pod pod;
  private boolean judged;
  private List<Device> held = List.of();

  /** The ids of its DRA devices. */
  private List<String> claimed = List.of();

  private @Nullable String rejection;
  private @Nullable Instant runningSince;

  SimulatedPod(Pod pod, Devices devices) {
    this.pod = pod;
    this.devices = devices;
  }

  Pod pod() {
    return pod;
  }

  void update(Pod latest) {
    pod = latest;
    if (isFinished()) {
      releaseDevices();
    }
  }

  void releaseDevices() {
    devices.giveBack(held);
    held = List.of();
  }

  boolean isPending() {
    return "Pending".equals(pod.getStatus().getPhase());
  }

  private boolean isFinished() {
    String phase = pod.getStatus().getPhase();
    return "Succeeded".equals(phase) || "Failed".equals(phase);
  }

  boolean awaitsAdmission() {
    return !judged && !isFinished();
  }

  boolean isReservation() {
    return pod.getMetadata().getNamespace().equals(RESERVATION_NAMESPACE)
        || (pod.getMetadata().getName().startsWith("gpu-reservation")
            && pod.getMetadata().getLabels().containsKey(KaiNames.GROUP));
  }

  /** Like a real kubelet's, the verdict is given once and is final. */
  void admit(Node node, List<String> fromClaims) {
    judged = true;
    claimed = fromClaims;
    rejection = devices.shortage(node, pod).orElse(null);
    if (rejection == null) {
      held = devices.take(node, pod);
    }
  }

  Step next(Node node, Function<String, Optional<ConfigMap>> maps, Instant now) {
    boolean deleted = pod.getMetadata().getDeletionTimestamp() != null;
    boolean stopping = deleted && !Knobs.holdsTermination(pod);
    if (isFinished()) {
      // With no grace left, only a finalizer keeps it.
      boolean hasGrace = !Long.valueOf(0).equals(pod.getMetadata().getDeletionGracePeriodSeconds());
      return stopping && hasGrace ? new Step.Remove() : new Step.Rest();
    }
    if (rejection != null) {
      return report(Reports.rejected("UnexpectedAdmissionError", rejection));
    }
    if (deleted) {
      // The phase comes first, as from a real kubelet: a Job may be waiting for it.
      return stopping ? report(Reports.failed(pod, KILLED_BY_SIGTERM)) : new Step.Rest();
    }
    return isPending() ? start(node, maps) : keepRunning(node, now);
  }

  private Step start(Node node, Function<String, Optional<ConfigMap>> maps) {
    if (isReservation() && Knobs.failsReservations(node)) {
      return report(Reports.failed(pod, 1));
    }
    String runFor = Knobs.annotation(pod, Knobs.RUN_FOR);
    if (!runFor.isEmpty() && Knobs.runFor(pod).isEmpty()) {
      return report(
          Reports.rejected(
              "InvalidRunFor", Knobs.RUN_FOR + " must read like 5s, not \"" + runFor + "\""));
    }
    Optional<MapNeeds.Unmet> unmet = new MapNeeds(pod).unmet(maps);
    if (unmet.isEmpty()) {
      if (GpuProbe.isIn(pod) && isReservation() && Knobs.silencesReservations(node)) {
        return new Step.Rest();
      }
      return new Step.Report(
          missingAnnotations(node, true),
          Reports.running(pod, GpuProbe.isIn(pod) ? visibleGpus(maps) : ""));
    }
    return saysItWaitsFor(unmet.get())
        ? new Step.Rest()
        : new Step.Report(missingAnnotations(node, false), Reports.waiting(pod, unmet.get()));
  }

  /** What nvidia-smi would print: the pod's own devices, or those that its variable names. */
  private String visibleGpus(Function<String, Optional<ConfigMap>> maps) {
    Stream<String> named =
        pod.getSpec().getInitContainers().stream()
            .flatMap(init -> init.getEnv().stream())
            .filter(
                env -> env.getName().equals(KaiNames.VISIBLE_DEVICES) && env.getValueFrom() != null)
            .flatMap(env -> Stream.ofNullable(env.getValueFrom().getConfigMapKeyRef()))
            .flatMap(
                key ->
                    maps.apply(key.getName()).map(map -> map.getData().get(key.getKey())).stream())
            .flatMap(list -> Stream.of(list.split(",")))
            .map(device -> device.replaceFirst(".*=", ""));
    return Stream.concat(ids().stream(), named).collect(Collectors.joining("\n"));
  }

  private boolean saysItWaitsFor(MapNeeds.Unmet unmet) {
    return pod.getStatus().getContainerStatuses().stream()
        .map(status -> status.getState().getWaiting())
        .anyMatch(
            waiting ->
                waiting != null
                    && unmet.equals(
                        new MapNeeds.Unmet(
                            waiting.getReason(), Fields.text(waiting.getMessage()))));
  }

  private Step keepRunning(Node node, Instant now) {
    if (runningSince == null) {
      runningSince = now;
    }
    Map<String, String> annotations = missingAnnotations(node, true);
    if (!annotations.isEmpty()) {
      return new Step.Report(annotations, Map.of());
    }
    Optional<Duration> runFor = Knobs.runFor(pod);
    if (runFor.isEmpty()) {
      return new Step.Rest();
    }
    Instant end = runningSince.plus(runFor.get());
    return now.isBefore(end)
        ? new Step.Wait(Duration.between(now, end))
        : report(Reports.succeeded(pod));
  }

  private Map<String, String> missingAnnotations(Node node, boolean running) {
    Map<String, String> missing = new HashMap<>();
    if (ids().isEmpty()) {
      return missing;
    }
    String ids = String.join(",", ids());
    if (!ids.equals(Knobs.annotation(pod, Knobs.DEVICES))) {
      missing.put(Knobs.DEVICES, ids);
    }
    if (running
        && isReservation()
        && !GpuProbe.isIn(pod)
        && !Knobs.silencesReservations(node)
        && Knobs.annotation(pod, KaiNames.GPU_ID).isEmpty()) {
      missing.put(KaiNames.GPU_ID, ids().get(0));
    }
    return missing;
  }

  private List<String> ids() {
    return Stream.concat(held.stream().map(Device::id), claimed.stream()).toList();
  }

  private static Step report(Map<String, Object> status) {
    return new Step.Report(Map.of(), status);
  }
}
