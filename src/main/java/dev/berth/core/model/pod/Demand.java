package dev.berth.core.model.pod;

import dev.berth.core.model.HostPort;
import dev.berth.core.model.Resources;
import dev.berth.core.model.Share;
import dev.berth.core.model.device.DeviceDemand;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * All that a pod needs from a node. Pods of one template have equal demands.
 *
 * @param requests its effective requests, including one of {@code pods}, and the fewest GPUs that
 *     its ResourceClaims need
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
    List<String> volumeClaims,
    DeviceDemand devices) {

  /** With no DRA devices. */
  public Demand(
      Resources requests,
      @Nullable Share share,
      @Nullable String className,
      NodeRules nodeRules,
      PodRules podRules,
      List<HostPort> hostPorts,
      List<String> volumeClaims) {
    this(
        requests,
        share,
        className,
        nodeRules,
        podRules,
        hostPorts,
        volumeClaims,
        DeviceDemand.NONE);
  }

  public Demand requesting(Resources other) {
    return new Demand(
        other, share, className, nodeRules, podRules, hostPorts, volumeClaims, devices);
  }

  public Demand with(NodeRules nodes, PodRules pods) {
    return new Demand(requests, share, className, nodes, pods, hostPorts, volumeClaims, devices);
  }

  /** With other DRA devices, whose GPUs take the place of these in its requests. */
  public Demand with(DeviceDemand other) {
    return other.equals(devices)
        ? this
        : new Demand(
            ofContainers().plus(other.gpus()),
            share,
            className,
            nodeRules,
            podRules,
            hostPorts,
            volumeClaims,
            other);
  }

  /** Its requests, without the GPUs of its ResourceClaims. */
  public Resources ofContainers() {
    return devices.claims().isEmpty() ? requests : requests.minus(devices.gpus());
  }

  Demand sharing(@Nullable Share other) {
    return new Demand(
        requests, other, className, nodeRules, podRules, hostPorts, volumeClaims, devices);
  }

  public Demand mounting(List<String> claims) {
    return new Demand(
        requests, share, className, nodeRules, podRules, hostPorts, List.copyOf(claims), devices);
  }

  /** Only what is taken from a node, with no rule about which node. */
  public static Demand taking(Resources requests, @Nullable Share share, List<HostPort> hostPorts) {
    return new Demand(requests, share, null, NodeRules.NONE, PodRules.NONE, hostPorts, List.of());
  }

  /** Without the rules about other pods and about volumes. */
  public Demand ofNodeAlone() {
    return new Demand(
        requests, share, className, nodeRules, PodRules.NONE, hostPorts, List.of(), devices);
  }

  /** The GPUs and other devices, on the same nodes. */
  public Demand devicesOnly() {
    return new Demand(
        requests.devices(),
        share,
        className,
        nodeRules,
        PodRules.NONE,
        List.of(),
        List.of(),
        devices);
  }

  /** Whether a slot with this demand has all that a pod with the other takes. */
  public boolean covers(Demand other) {
    return other.requests.minus(requests).amounts().isEmpty() && sharesAs(other);
  }

  /**
   * Whether a pod with the other demand has this share and these ResourceClaims, and no host port
   * that this lacks.
   */
  public boolean sharesAs(Demand other) {
    return Objects.equals(other.share, share)
        && hostPorts.containsAll(other.hostPorts)
        && other.devices.asks().equals(devices.asks())
        && other.devices.ofInit().equals(devices.ofInit());
  }

  public Demand withoutRules() {
    return taking(ofContainers(), share, hostPorts).with(devices.ofAnyPod());
  }
}
