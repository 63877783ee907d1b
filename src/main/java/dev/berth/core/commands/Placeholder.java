package dev.berth.core.commands;

import dev.berth.core.model.Digests;
import dev.berth.core.model.Resources;
import dev.berth.core.model.device.DeviceAsk;
import dev.berth.core.model.pod.NodeRules;
import dev.berth.core.model.pod.PlaceholderMarks;
import java.time.Instant;
import java.util.List;
import java.util.TreeMap;

/**
 * A pod that shows an autoscaler what a waiter needs, and is never bound.
 *
 * @param waiter the uid of the pod, claim or GPUGang that it stands for
 * @param domain the zone or other domain that was chosen for its gang; empty if none was
 * @param closed the hostnames that it excludes
 */
public record Placeholder(
    String waiter, int index, Instant askedAt, Spec spec, String domain, List<String> closed) {
  /**
   * What a placeholder asks of a node.
   *
   * @param devices its ResourceClaims
   * @param together the level of which its waiter's placeholders must share one domain; empty for
   *     none
   * @param apart a name that no two placeholders on one node may have; empty for none
   */
  public record Spec(
      Resources requests, NodeRules rules, List<DeviceAsk> devices, String together, String apart) {
    /** The same in every process. */
    public String digest() {
      return Digests.sha256(
          List.of(new TreeMap<>(requests.amounts()), rules, devices, together, apart).toString(),
          16);
    }
  }

  public String name() {
    return "placeholder-" + waiter + "-" + index;
  }

  /**
   * One that excludes more nodes will do: Cluster Autoscaler waits 30 s before it acts on new GPU
   * pods.
   */
  public boolean isMetBy(PlaceholderMarks pod) {
    return pod.askedAt().equals(askedAt)
        && pod.closed().containsAll(closed)
        && pod.digest().equals(spec.digest());
  }
}
