package dev.berth.core.scheduler;

import dev.berth.core.model.Key;
import dev.berth.core.model.Selector;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.storage.StorageClassFact;
import dev.berth.core.model.storage.VolumeClaimFact;
import dev.berth.core.model.storage.VolumeFact;
import dev.berth.core.model.storage.VolumeShape;
import dev.berth.kube.kinds.StorageFacts;
import dev.berth.testing.TestPod;
import dev.berth.testing.Yaml;
import io.fabric8.kubernetes.api.model.PersistentVolume;
import java.time.Instant;
import java.util.List;
import java.util.Set;

/** Storage facts, made from what a user would write. */
final class TestStorage {
  private TestStorage() {}

  /** A free volume that the nodes with this label can mount. */
  static VolumeFact volume(String name, String storageClass, int size, String label, String value) {
    return StorageFacts.volume(
        Yaml.as(
            Yaml.json(
                """
      metadata: {name: %1$s, uid: %1$s}
      spec:
        storageClassName: '%2$s'
        capacity: {storage: '%3$d'}
        accessModes: [ReadWriteOnce, ReadWriteOncePod]
        nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: %4$s, operator: In, values: [%5$s]}]}]}}
      """
                    .formatted(name, storageClass, size, label, value)),
            PersistentVolume.class));
  }

  static VolumeFact disk(String name, int size, String node) {
    return volume(name, "local", size, NodeFact.HOSTNAME, node);
  }

  /** The class of {@link #disk}. */
  static StorageClassFact localClass() {
    return new StorageClassFact(
        "local", "local", true, "kubernetes.io/no-provisioner", List.of(), Instant.EPOCH);
  }

  static VolumeClaimFact unbound(String name, String storageClass, int size) {
    return claim(new Key("team", name), storageClass, size, "ReadWriteOnce", null, false);
  }

  static VolumeClaimFact bound(String name, String volume) {
    return claim(new Key("team", name), "", 1, "ReadWriteOnce", volume, true);
  }

  static VolumeClaimFact claim(
      Key key, String storageClass, int size, String access, String volume, boolean bound) {
    return new VolumeClaimFact(
        key.toString(),
        key,
        new VolumeShape(storageClass, size, Set.of(access), "Filesystem", ""),
        Selector.ALL,
        volume,
        bound,
        null,
        false,
        null);
  }

  static TestPod mounting(TestPod pod, String claim) {
    return pod.spec(
        "volumes: [{name: v, persistentVolumeClaim: {claimName: %s}}]".formatted(claim));
  }
}
