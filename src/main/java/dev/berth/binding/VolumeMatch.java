package dev.berth.binding;

import static dev.berth.kube.json.Fields.list;
import static dev.berth.kube.json.Fields.map;
import static dev.berth.kube.json.Fields.text;
import static java.util.Objects.requireNonNullElse;

import dev.berth.core.model.Selector;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.cluster.NodeTerm;
import dev.berth.kube.convert.ClusterFacts;
import dev.berth.kube.convert.Selectors;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.ObjectReference;
import io.fabric8.kubernetes.api.model.PersistentVolume;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaim;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaimSpec;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Chooses the PersistentVolume for a claim on a node, by the rules of Kubernetes' own scheduler.
 */
final class VolumeMatch {
  private static final String BETA_CLASS = "volume.beta.kubernetes.io/storage-class";

  private VolumeMatch() {}

  /** One that already names the claim is the only choice, and no choice if it is out of reach. */
  static Optional<PersistentVolume> of(
      PersistentVolumeClaim claim, NodeFact node, Collection<PersistentVolume> volumes) {
    PersistentVolumeClaimSpec wanted = claim.getSpec();
    long bytes = ClusterFacts.volumeClaim(claim).bytes();
    List<PersistentVolume> usable =
        volumes.stream()
            .filter(volume -> volume.getMetadata().getDeletionTimestamp() == null)
            .filter(
                volume ->
                    className(claim)
                        .equals(
                            className(
                                volume.getMetadata(), volume.getSpec().getStorageClassName())))
            .filter(volume -> ClusterFacts.volume(volume).bytes() >= bytes)
            .filter(
                volume ->
                    mode(wanted.getVolumeMode()).equals(mode(volume.getSpec().getVolumeMode())))
            .filter(
                volume ->
                    text(wanted.getVolumeAttributesClassName())
                        .equals(text(volume.getSpec().getVolumeAttributesClassName())))
            .toList();
    Optional<PersistentVolume> own =
        usable.stream().filter(volume -> names(volume, claim)).findFirst();
    if (own.isPresent()) {
      return own.filter(volume -> reaches(volume, node));
    }
    Selector selector =
        wanted.getSelector() == null ? Selector.ALL : Selectors.of(wanted.getSelector());
    return usable.stream()
        .filter(volume -> volume.getSpec().getClaimRef() == null)
        .filter(
            volume ->
                volume.getStatus() != null && "Available".equals(volume.getStatus().getPhase()))
        .filter(
            volume ->
                selector.matches(map(volume.getMetadata().getLabels())) && reaches(volume, node))
        .filter(
            volume ->
                list(volume.getSpec().getAccessModes()).containsAll(list(wanted.getAccessModes())))
        .min(Comparator.comparingLong(volume -> ClusterFacts.volume(volume).bytes()));
  }

  static boolean names(PersistentVolume volume, PersistentVolumeClaim claim) {
    ObjectReference ref = volume.getSpec().getClaimRef();
    ObjectMeta meta = claim.getMetadata();
    return ref != null
        && meta.getName().equals(ref.getName())
        && meta.getNamespace().equals(ref.getNamespace())
        && (text(ref.getUid()).isEmpty() || ref.getUid().equals(meta.getUid()));
  }

  static boolean reaches(PersistentVolume volume, NodeFact node) {
    return NodeTerm.anyMatch(ClusterFacts.volume(volume).reach(), node);
  }

  static String className(PersistentVolumeClaim claim) {
    return className(claim.getMetadata(), claim.getSpec().getStorageClassName());
  }

  private static String className(ObjectMeta meta, @Nullable String field) {
    return text(map(meta.getAnnotations()).getOrDefault(BETA_CLASS, field));
  }

  private static String mode(@Nullable String mode) {
    return requireNonNullElse(mode, "Filesystem");
  }
}
