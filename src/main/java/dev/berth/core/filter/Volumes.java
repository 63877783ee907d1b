package dev.berth.core.filter;

import dev.berth.core.model.Change;
import dev.berth.core.model.Key;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.cluster.NodeTerm;
import dev.berth.core.model.cluster.StorageClassFact;
import dev.berth.core.model.cluster.VolumeClaimFact;
import dev.berth.core.model.cluster.VolumeFact;
import dev.berth.core.model.pod.PodFact;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/** Which nodes a pod's volumes leave open to it. */
public final class Volumes {
  /** What a pod's volumes allow. */
  public sealed interface Reach {
    default boolean allows(NodeFact node) {
      return this instanceof Nodes nodes && nodes.allowed().test(node);
    }

    /** The nodes that can mount them all. */
    record Nodes(Predicate<NodeFact> allowed) implements Reach {}

    /** It cannot be known yet. A pin made now might be to a node that never gets the volume. */
    record Unknown(String why) implements Reach {}
  }

  /** The node affinities of some bound volumes. */
  public record Bound(List<List<NodeTerm>> affinities) {
    public boolean allow(NodeFact node) {
      return affinities.stream().allMatch(terms -> NodeTerm.anyMatch(terms, node));
    }

    public boolean limited() {
      return !affinities.isEmpty();
    }
  }

  private final Map<Key, VolumeClaimFact> claims = new HashMap<>();
  private final Map<String, VolumeFact> volumes = new HashMap<>();
  private final Map<String, StorageClassFact> classes = new HashMap<>();

  Volumes() {}

  void apply(Change change) {
    if (change.fact() instanceof VolumeClaimFact claim) {
      change.applyTo(claims, claim.key(), claim);
    } else if (change.fact() instanceof VolumeFact volume) {
      change.applyTo(volumes, volume.name(), volume);
    } else if (change.fact() instanceof StorageClassFact storageClass) {
      change.applyTo(classes, storageClass.name(), storageClass);
    }
  }

  public Reach reach(PodFact pod) {
    Predicate<NodeFact> allowed = node -> true;
    for (String name : pod.demand().volumeClaims()) {
      Reach reach = reach(new Key(pod.ref().namespace(), name));
      if (!(reach instanceof Reach.Nodes nodes)) {
        return reach;
      }
      allowed = allowed.and(nodes.allowed());
    }
    return new Reach.Nodes(allowed);
  }

  /**
   * What those of the claims that are bound allow. A VM's others are bound by a pod that Berth
   * places.
   */
  public Bound bound(String namespace, List<String> names) {
    List<List<NodeTerm>> affinities = new ArrayList<>();
    for (String name : names) {
      VolumeClaimFact claim = claims.get(new Key(namespace, name));
      VolumeFact volume = claim == null ? null : volumes.get(claim.volume());
      if (volume != null && !volume.reach().isEmpty()) {
        affinities.add(volume.reach());
      }
    }
    return new Bound(affinities);
  }

  private Reach reach(Key key) {
    VolumeClaimFact claim = claims.get(key);
    if (claim == null || claim.terminating()) {
      return unknown(key, claim == null ? "does not exist" : "is being deleted");
    }
    if (claim.volume() != null) {
      VolumeFact volume = volumes.get(claim.volume());
      return volume == null || !claim.bound()
          ? unknown(key, "is not bound to its volume yet")
          : new Reach.Nodes(node -> NodeTerm.anyMatch(volume.reach(), node));
    }
    StorageClassFact storageClass = classes.get(claim.storageClass());
    if (storageClass == null || !storageClass.waitsForPod()) {
      return unknown(key, "is not bound yet");
    }
    if (claim.selectedNode() != null) {
      return new Reach.Nodes(node -> node.name().equals(claim.selectedNode()));
    }
    if (storageClass.provisions()) {
      return new Reach.Nodes(node -> NodeTerm.anyMatch(storageClass.reach(), node));
    }
    List<VolumeFact> candidates =
        volumes.values().stream()
            .filter(v -> v.available() && v.bytes() >= claim.bytes())
            .filter(v -> v.storageClass().equals(claim.storageClass()))
            .toList();
    return new Reach.Nodes(
        node -> candidates.stream().anyMatch(v -> NodeTerm.anyMatch(v.reach(), node)));
  }

  private static Reach unknown(Key claim, String state) {
    return new Reach.Unknown("PersistentVolumeClaim " + claim.name() + " " + state);
  }
}
