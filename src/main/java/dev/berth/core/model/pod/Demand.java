package dev.berth.core.model.pod;

import dev.berth.core.model.HostPort;
import dev.berth.core.model.Resources;
import dev.berth.core.model.Share;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * All that a pod needs from a node. Pods of one template have equal demands.
 *
 * @param requests its effective requests, including one of {@code pods}
 * @param className the GPUClass whose nodes it keeps to
 * @param volumeClaims the names of its PersistentVolumeClaims
 */
public record Demand(
    Resources requests,
    @Nullable Share share,
    @Nullable String className,
    NodeRules nodeRules,
    PodRules podRules,
    List<HostPort> hostPorts,
    List<String> volumeClaims) {

  public Demand requesting(Resources other) {
    return new Demand(other, share, className, nodeRules, podRules, hostPorts, volumeClaims);
  }

  public Demand with(NodeRules nodes, PodRules pods) {
    return new Demand(requests, share, className, nodes, pods, hostPorts, volumeClaims);
  }

  Demand sharing(@Nullable Share other) {
    return new Demand(requests, other, className, nodeRules, podRules, hostPorts, volumeClaims);
  }

  public Demand mounting(List<String> claims) {
    return new Demand(
        requests, share, className, nodeRules, podRules, hostPorts, List.copyOf(claims));
  }

  /** Only what is taken from a node, with no rule about which node. */
  public static Demand taking(Resources requests, @Nullable Share share, List<HostPort> hostPorts) {
    return new Demand(requests, share, null, NodeRules.NONE, PodRules.NONE, hostPorts, List.of());
  }

  /** Without the rules about other pods and about volumes. */
  public Demand ofNodeAlone() {
    return new Demand(requests, share, className, nodeRules, PodRules.NONE, hostPorts, List.of());
  }

  /** The GPUs and other devices, on the same nodes. */
  public Demand devicesOnly() {
    return new Demand(
        requests.devices(), share, className, nodeRules, PodRules.NONE, List.of(), List.of());
  }

  /** Whether a slot with this demand has all that a pod with the other takes. */
  public boolean covers(Demand other) {
    return other.requests.minus(requests).amounts().isEmpty() && sharesAs(other);
  }

  /** Whether a pod with the other demand has this share, and no host port that this lacks. */
  public boolean sharesAs(Demand other) {
    return Objects.equals(other.share, share) && hostPorts.containsAll(other.hostPorts);
  }

  public Demand withoutRules() {
    return taking(requests, share, hostPorts);
  }
}
