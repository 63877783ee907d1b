package dev.berth.core.model.storage;

import dev.berth.core.model.Fact;
import dev.berth.core.model.Key;
import dev.berth.core.model.Requirement;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.cluster.NodeTerm;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A PersistentVolume.
 *
 * @param reach the nodes that can mount it
 * @param zones what its zone and region labels require of a node that has any such label
 * @param available whether any claim may take it
 * @param claim the claim that it is bound to or kept for, unless it is being deleted
 * @param csi null if no CSI driver attaches it
 */
public record VolumeFact(
    String uid,
    String name,
    Map<String, String> labels,
    VolumeShape shape,
    List<NodeTerm> reach,
    List<Requirement> zones,
    boolean available,
    @Nullable Claimant claim,
    @Nullable Handle csi)
    implements Fact {
  /** The zone and region labels, each with its present name. */
  public static final Map<String, String> ZONE_LABELS =
      Map.of(
          "topology.kubernetes.io/zone", "topology.kubernetes.io/zone",
          "topology.kubernetes.io/region", "topology.kubernetes.io/region",
          "failure-domain.beta.kubernetes.io/zone", "topology.kubernetes.io/zone",
          "failure-domain.beta.kubernetes.io/region", "topology.kubernetes.io/region");

  /** A claim. The uid is empty if any claim of that name will do. */
  public record Claimant(Key key, String uid) {}

  /** A volume as its driver knows it. */
  public record Handle(String driver, String id) {}

  public boolean isFor(VolumeClaimFact other) {
    return claim != null
        && claim.key().equals(other.key())
        && (claim.uid().isEmpty() || claim.uid().equals(other.uid()));
  }

  public boolean reaches(NodeFact node) {
    return NodeTerm.anyMatch(reach, node);
  }

  /** The scheduler checks this only once the volume is bound. */
  public boolean inZoneOf(NodeFact node) {
    Map<String, String> has = node.labels();
    return zones.isEmpty()
        || ZONE_LABELS.keySet().stream().noneMatch(has::containsKey)
        || zones.stream()
            .allMatch(
                zone ->
                    zone.values()
                        .contains(
                            has.getOrDefault(
                                zone.key(), has.getOrDefault(ZONE_LABELS.get(zone.key()), ""))));
  }

  /** The hostname label of the only node that can mount it, as for a local disk; else empty. */
  public String host() {
    return reach.size() != 1
        ? ""
        : reach.get(0).labels().stream()
            .filter(
                each ->
                    each.key().equals(NodeFact.HOSTNAME)
                        && each.operator().equals("In")
                        && each.values().size() == 1)
            .map(each -> each.values().get(0))
            .findFirst()
            .orElse("");
  }
}
