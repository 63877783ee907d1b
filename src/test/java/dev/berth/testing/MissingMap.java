package dev.berth.testing;

import static dev.berth.testing.PromisesSnapshot.name;

import dev.berth.kube.json.Fields;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.Locale;
import java.util.stream.Stream;

/** Pods that name a ConfigMap which does not exist, and what a kubelet reports of each. */
public enum MissingMap {
  ENV(
      "containers: [{name: main, image: workload, envFrom: [{configMapRef: {name: absent}}]}]",
      "CreateContainerConfigError configmap \"absent\" not found"),
  MOUNTED(
      "containers: [{name: main, image: workload, volumeMounts: [{name: v, mountPath: /v}]}]\nvolumes: [{name: v, configMap: {name: absent}}]",
      "ContainerCreating"),
  UNMOUNTED("volumes: [{name: v, configMap: {name: absent}}]", "Running");

  private final String spec;
  private final String expected;

  MissingMap(String spec, String expected) {
    this.spec = spec;
    this.expected = expected;
  }

  public String podName() {
    return name().toLowerCase(Locale.ROOT);
  }

  public TestPod pod() {
    return TestPod.pod(podName()).spec(spec);
  }

  public String expected() {
    return expected;
  }

  /** Why its container waits, or else its phase. */
  public static String state(Pod pod) {
    return pod.getStatus().getContainerStatuses().stream()
        .flatMap(status -> Stream.ofNullable(status.getState().getWaiting()))
        .map(waiting -> (waiting.getReason() + " " + Fields.text(waiting.getMessage())).strip())
        .findFirst()
        .orElse(pod.getStatus().getPhase());
  }
}
