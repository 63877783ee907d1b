package dev.berth.kube.devices;

import dev.berth.core.model.Resources;
import dev.berth.core.model.device.DeviceDemand;
import dev.berth.kube.json.Fields;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodResourceClaim;
import io.fabric8.kubernetes.api.model.PodResourceClaimStatus;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** What a pod's manifest asks of Dynamic Resource Allocation. */
public final class PodClaims {
  private PodClaims() {}

  /** {@code requests} are the pod's effective ones. A pod with no status has yet to be created. */
  public static DeviceDemand of(Pod pod, Resources requests) {
    List<PodResourceClaim> claims = Fields.list(pod.getSpec().getResourceClaims());
    Resources ofInit =
        requests.hasDevices() && !Fields.list(pod.getSpec().getInitContainers()).isEmpty()
            ? limitsOfAll(pod).minus(requests)
            : Resources.NONE;
    if (claims.isEmpty() && ofInit.amounts().isEmpty()) {
      return DeviceDemand.NONE;
    }
    Map<String, PodResourceClaimStatus> made = new HashMap<>();
    if (pod.getStatus() != null) {
      Fields.list(pod.getStatus().getResourceClaimStatuses())
          .forEach(each -> made.put(each.getName(), each));
    }
    Set<String> names = new HashSet<>();
    List<DeviceDemand.Named> named = new ArrayList<>();
    for (PodResourceClaim claim : claims) {
      PodResourceClaimStatus status = made.get(claim.getName());
      String name =
          claim.getResourceClaimName() != null || status == null
              ? claim.getResourceClaimName()
              : status.getResourceClaimName();
      // A status with no name says that no claim is needed.
      if (name == null ? status == null : names.add(name)) {
        named.add(
            new DeviceDemand.Named(
                name, claim.getResourceClaimTemplateName(), pod.getStatus() == null));
      }
    }
    return new DeviceDemand(List.copyOf(named), List.of(), ofInit, null);
  }

  /** Whether it asks for DRA devices in so many words. */
  public static boolean asks(Pod pod) {
    return !Fields.list(pod.getSpec().getResourceClaims()).isEmpty()
        || limitsOfAll(pod).amounts().keySet().stream()
            .anyMatch(name -> name.startsWith(DeviceDemand.CLASS_RESOURCE));
  }

  /** Whether it names a ResourceClaim that other pods can have too. */
  public static boolean shares(Pod pod) {
    return Fields.list(pod.getSpec().getResourceClaims()).stream()
        .anyMatch(claim -> claim.getResourceClaimName() != null);
  }

  /** The scheduler of Kubernetes 1.34 allocates an init container devices of its own. */
  private static Resources limitsOfAll(Pod pod) {
    return Stream.concat(
            Fields.list(pod.getSpec().getInitContainers()).stream(),
            Fields.list(pod.getSpec().getContainers()).stream())
        .flatMap(container -> Stream.ofNullable(container.getResources()))
        .map(resources -> Fields.resources(resources.getLimits()).devices())
        .reduce(Resources.NONE, Resources::plus);
  }
}
