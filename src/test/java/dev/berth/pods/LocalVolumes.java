package dev.berth.pods;

/** Volumes that only one node can mount. */
final class LocalVolumes {
  private LocalVolumes() {}

  /** A volume on a node, and a claim that the real controller binds to it. */
  static String manifest(String namespace, String claim, String node) {
    return """
        apiVersion: v1
        kind: PersistentVolume
        metadata: {name: %1$s-%2$s}
        spec:
          capacity: {storage: 1Gi}
          accessModes: [ReadWriteOnce]
          local: {path: /data}
          nodeAffinity:
            required:
              nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [%3$s]}]}]
        ---
        apiVersion: v1
        kind: PersistentVolumeClaim
        metadata: {name: %2$s}
        spec:
          volumeName: %1$s-%2$s
          accessModes: [ReadWriteOnce]
          resources: {requests: {storage: 1Gi}}
        """
        .formatted(namespace, claim, node);
  }
}
