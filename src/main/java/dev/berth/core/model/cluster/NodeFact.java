package dev.berth.core.model.cluster;

import dev.berth.core.model.Fact;
import dev.berth.core.model.Resources;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A node.
 *
 * @param softTaints those with the effect {@code PreferNoSchedule}, which {@code taints} leaves out
 * @param notReadySince null while it is ready
 * @param cordoned also true while an autoscaler is about to remove it
 * @param unhealthy the devices in its capacity that the kubelet no longer gives out
 * @param emptied the extended resources of which it lists none, if its Kubernetes then does not
 *     look for them among DRA devices
 * @param before135 whether its kubelet, and so perhaps the scheduler, is older than Kubernetes 1.35
 */
public record NodeFact(
    String uid,
    String name,
    Map<String, String> labels,
    List<Taint> taints,
    List<Taint> softTaints,
    Resources allocatable,
    @Nullable Instant notReadySince,
    boolean cordoned,
    Resources unhealthy,
    String osImage,
    Set<String> emptied,
    boolean before135,
    NodeScaling scaling)
    implements Fact {
  public static final String HOSTNAME = "kubernetes.io/hostname";

  /** A ready node with no taints and no faults. */
  public static NodeFact healthy(String name, Map<String, String> labels, Resources allocatable) {
    return new NodeFact(
        name,
        name,
        labels,
        List.of(),
        List.of(),
        allocatable,
        null,
        false,
        Resources.NONE,
        "",
        Set.of(),
        true,
        NodeScaling.NONE);
  }

  public NodeFact asCordoned() {
    return new NodeFact(
        uid,
        name,
        labels,
        taints,
        softTaints,
        allocatable,
        notReadySince,
        true,
        unhealthy,
        osImage,
        emptied,
        before135,
        scaling);
  }

  /** Ready and not cordoned, with these taints. */
  public NodeFact asOpen(List<Taint> otherTaints) {
    return new NodeFact(
        uid,
        name,
        labels,
        otherTaints,
        softTaints,
        allocatable,
        null,
        false,
        unhealthy,
        osImage,
        emptied,
        before135,
        scaling);
  }

  public boolean ready() {
    return notReadySince == null;
  }

  /** How many devices of these resources are unhealthy. */
  public long unhealthy(Collection<String> resources) {
    return resources.stream().mapToLong(unhealthy::get).sum();
  }

  /** Whether something changed that could make the node accept what it refused before. */
  public boolean differsInHealth(NodeFact other) {
    return ready() != other.ready()
        || !taints.equals(other.taints)
        || !allocatable.equals(other.allocatable);
  }
}
