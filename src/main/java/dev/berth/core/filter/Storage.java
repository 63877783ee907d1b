package dev.berth.core.filter;

import static java.util.Objects.requireNonNull;

import dev.berth.core.model.Change;
import dev.berth.core.model.Fact;
import dev.berth.core.model.Index;
import dev.berth.core.model.Key;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.cluster.NodeTerm;
import dev.berth.core.model.storage.AttachmentFact;
import dev.berth.core.model.storage.CsiDriverFact;
import dev.berth.core.model.storage.CsiNodeFact;
import dev.berth.core.model.storage.StorageCapacityFact;
import dev.berth.core.model.storage.StorageClassFact;
import dev.berth.core.model.storage.VolumeClaimFact;
import dev.berth.core.model.storage.VolumeFact;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The storage objects of a cluster, indexed for {@link Volumes}. */
final class Storage {
  private record Place(String storageClass, String host) {}

  final Map<Key, VolumeClaimFact> claims = new HashMap<>();
  final Map<String, VolumeFact> volumes = new HashMap<>();
  final Map<String, StorageClassFact> classes = new HashMap<>();
  private final Map<String, CsiNodeFact> csiNodes = new HashMap<>();
  private final Map<String, CsiDriverFact> drivers = new HashMap<>();
  private final Map<String, Map<String, StorageCapacityFact>> capacities = new HashMap<>();
  private final Index<String, AttachmentFact> attachments = new Index<>();
  private final Index<Place, VolumeFact> available = new Index<>();
  private final Index<Key, VolumeFact> byClaim = new Index<>();

  /** By volume, the claims that name it. The watch on claims can be ahead of that on volumes. */
  private final Index<String, Key> named = new Index<>();

  void apply(Change change) {
    Fact fact = change.fact();
    if (fact instanceof VolumeClaimFact claim) {
      index(claims.get(claim.key()), false);
      change.applyTo(claims, claim.key(), claim);
      index(claims.get(claim.key()), true);
    } else if (fact instanceof VolumeFact volume) {
      index(volumes.get(volume.name()), false);
      change.applyTo(volumes, volume.name(), volume);
      index(volumes.get(volume.name()), true);
    } else if (fact instanceof StorageClassFact storageClass) {
      change.applyTo(classes, storageClass.name(), storageClass);
    } else if (fact instanceof CsiNodeFact node) {
      change.applyTo(csiNodes, node.node(), node);
    } else if (fact instanceof CsiDriverFact driver) {
      change.applyTo(drivers, driver.name(), driver);
    } else if (fact instanceof StorageCapacityFact capacity) {
      change.applyTo(
          capacities.computeIfAbsent(capacity.storageClass(), name -> new HashMap<>()),
          capacity.uid(),
          capacity);
    } else if (fact instanceof AttachmentFact attachment) {
      attachments.set(attachment.node(), attachment, !change.gone());
    }
  }

  /** The existing volume that a claim would get on a node, other than those that are taken. */
  Optional<VolumeFact> match(VolumeClaimFact claim, NodeFact node, Collection<VolumeFact> taken) {
    if (claim.selectedNode() != null) {
      return Optional.empty();
    }
    Stream<VolumeFact> free =
        Stream.of("", node.labels().getOrDefault(NodeFact.HOSTNAME, ""))
            .distinct()
            .flatMap(host -> available.get(new Place(claim.shape().storageClass(), host)).stream())
            .filter(volume -> !named.has(volume.name()) && !taken.contains(volume));
    return claim.choose(Stream.concat(byClaim.get(claim.key()).stream(), free), node);
  }

  /** Whether a volume could be made for a claim on a node. */
  boolean provisions(VolumeClaimFact claim, NodeFact node) {
    StorageClassFact storageClass = classes.get(claim.shape().storageClass());
    if (storageClass == null
        || !storageClass.provisions()
        || !NodeTerm.anyMatch(storageClass.reach(), node)
        || (claim.selectedNode() != null && !claim.selectedNode().equals(node.name()))) {
      return false;
    }
    CsiDriverFact driver = drivers.get(storageClass.provisioner());
    return driver == null
        || !driver.reportsCapacity()
        || capacities.getOrDefault(storageClass.name(), Map.of()).values().stream()
            .anyMatch(
                each ->
                    each.bytes() >= claim.shape().bytes() && each.nodes().matches(node.labels()));
  }

  /**
   * What a claim counts as against attach limits. One with no volume yet is a volume of its class's
   * driver.
   */
  Optional<VolumeFact.Handle> handle(Key key) {
    VolumeClaimFact claim = claims.get(key);
    if (claim == null) {
      return Optional.empty();
    }
    VolumeFact volume = volumes.get(claim.volume());
    return volume != null
        ? Optional.ofNullable(volume.csi())
        : Optional.ofNullable(classes.get(claim.shape().storageClass()))
            .map(each -> new VolumeFact.Handle(each.provisioner(), "claim/" + key));
  }

  Map<String, Integer> attachLimits(String node) {
    CsiNodeFact known = csiNodes.get(node);
    return known == null ? Map.of() : known.limits();
  }

  /** The volumes that a node's VolumeAttachments name. */
  Stream<VolumeFact.Handle> attached(String node) {
    return attachments.get(node).stream()
        .flatMap(
            each ->
                Stream.ofNullable(volumes.get(each.volume()))
                    .flatMap(volume -> Stream.ofNullable(volume.csi())));
  }

  /** Of several default classes, the newest counts. */
  Optional<StorageClassFact> defaultClass() {
    return classes.values().stream()
        .filter(each -> each.defaultSince() != null)
        .max(
            Comparator.comparing((StorageClassFact each) -> requireNonNull(each.defaultSince()))
                .thenComparing(StorageClassFact::name, Comparator.reverseOrder()));
  }

  private void index(@Nullable VolumeClaimFact claim, boolean present) {
    if (claim != null) {
      named.set(claim.bound() ? claim.volume() : null, claim.key(), present);
    }
  }

  private void index(@Nullable VolumeFact volume, boolean present) {
    if (volume != null) {
      available.set(
          volume.available() ? new Place(volume.shape().storageClass(), volume.host()) : null,
          volume,
          present);
      byClaim.set(volume.claim() == null ? null : volume.claim().key(), volume, present);
    }
  }
}
