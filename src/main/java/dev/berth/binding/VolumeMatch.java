package dev.berth.binding;

import dev.berth.core.model.cluster.NodeFact;
import dev.berth.kube.kinds.StorageFacts;
import io.fabric8.kubernetes.api.model.PersistentVolume;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaim;
import java.util.Collection;
import java.util.Optional;

/** Chooses the PersistentVolume for a claim on a node, among objects that were read live. */
final class VolumeMatch {
  private VolumeMatch() {}

  static Optional<PersistentVolume> of(
      PersistentVolumeClaim claim, NodeFact node, Collection<PersistentVolume> volumes) {
    return StorageFacts.volumeClaim(claim)
        .choose(volumes.stream().map(StorageFacts::volume), node)
        .flatMap(
            chosen ->
                volumes.stream()
                    .filter(volume -> volume.getMetadata().getName().equals(chosen.name()))
                    .findAny());
  }
}
