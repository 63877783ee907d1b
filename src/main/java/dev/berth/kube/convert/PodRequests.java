package dev.berth.kube.convert;

import static dev.berth.kube.json.Fields.list;
import static dev.berth.kube.json.Fields.map;
import static dev.berth.kube.json.Fields.text;
import static java.util.Objects.requireNonNullElse;

import dev.berth.core.model.HostPort;
import dev.berth.core.model.Resources;
import dev.berth.kube.json.Fields;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ContainerPort;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.ResourceRequirements;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What a pod takes from a node, added up as the scheduler does. */
public final class PodRequests {
  private PodRequests() {}

  /** The larger of what runs together and of each init step, plus overhead and one pod slot. */
  public static Resources of(Pod pod) {
    PodSpec spec = pod.getSpec();
    Resources sidecars = Resources.NONE;
    Resources initPeak = Resources.NONE;
    for (Container container : list(spec.getInitContainers())) {
      Resources step =
          sidecars.plus(isSidecar(container) ? of(container, pod) : of(container.getResources()));
      sidecars = isSidecar(container) ? step : sidecars;
      initPeak = initPeak.max(step);
    }
    Resources total = sidecars;
    for (Container container : list(spec.getContainers())) {
      total = total.plus(of(container, pod));
    }
    total = total.max(initPeak);
    if (spec.getResources() != null) {
      // The API server takes a pod's limit as its request, where no container has one.
      for (Map.Entry<String, Long> limit :
          Fields.resources(spec.getResources().getLimits()).amounts().entrySet()) {
        total =
            total.get(limit.getKey()) == 0 && pod.getStatus() == null
                ? total.with(limit.getKey(), limit.getValue())
                : total;
      }
      for (Map.Entry<String, Long> whole :
          Fields.resources(spec.getResources().getRequests()).amounts().entrySet()) {
        total = total.with(whole.getKey(), whole.getValue());
      }
    }
    return total.plus(Fields.resources(spec.getOverhead())).with(Resources.PODS, 1);
  }

  /** A container's requests. In a template, where nothing is defaulted yet, a limit stands in. */
  public static Resources of(@Nullable ResourceRequirements resources) {
    if (resources == null) {
      return Resources.NONE;
    }
    Map<String, Quantity> effective = new HashMap<>(map(resources.getLimits()));
    effective.putAll(map(resources.getRequests()));
    return Fields.resources(effective);
  }

  static List<HostPort> hostPorts(PodSpec spec) {
    List<HostPort> ports = new ArrayList<>();
    Stream.concat(
            list(spec.getInitContainers()).stream().filter(PodRequests::isSidecar),
            list(spec.getContainers()).stream())
        .flatMap(container -> list(container.getPorts()).stream())
        .filter(port -> hostPort(port, spec) > 0)
        .forEach(
            port ->
                ports.add(
                    new HostPort(
                        text(port.getHostIP()).isEmpty() ? HostPort.ANY_ADDRESS : port.getHostIP(),
                        text(port.getProtocol()).isEmpty() ? "TCP" : port.getProtocol(),
                        hostPort(port, spec))));
    return List.copyOf(ports);
  }

  /** On the host's network, the API server makes each of a pod's ports a host port. */
  private static int hostPort(ContainerPort port, PodSpec spec) {
    int given = requireNonNullElse(port.getHostPort(), 0);
    return given == 0 && Boolean.TRUE.equals(spec.getHostNetwork())
        ? requireNonNullElse(port.getContainerPort(), 0)
        : given;
  }

  /**
   * While a container is resized in place, the node holds the larger of old and new, unless the
   * kubelet has refused the new.
   */
  private static Resources of(Container container, Pod pod) {
    Resources requests = of(container.getResources());
    PodStatus status = pod.getStatus();
    if (status == null) {
      return requests;
    }
    for (List<ContainerStatus> statuses :
        List.of(list(status.getContainerStatuses()), list(status.getInitContainerStatuses()))) {
      for (ContainerStatus each : statuses) {
        if (each.getResources() != null && text(each.getName()).equals(container.getName())) {
          requests =
              (isInfeasible(status) ? Resources.NONE : requests)
                  .max(Fields.resources(each.getResources().getRequests()))
                  .max(Fields.resources(each.getAllocatedResources()));
        }
      }
    }
    return requests;
  }

  private static boolean isInfeasible(PodStatus status) {
    return list(status.getConditions()).stream()
        .anyMatch(
            each ->
                "PodResizePending".equals(each.getType()) && "Infeasible".equals(each.getReason()));
  }

  public static boolean isSidecar(Container container) {
    return "Always".equals(container.getRestartPolicy());
  }
}
