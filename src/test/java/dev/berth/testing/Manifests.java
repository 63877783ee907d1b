package dev.berth.testing;

import java.nio.file.Files;
import java.nio.file.Path;

/** Manifests that several tests apply. Each ends so that another may follow. */
public final class Manifests {
  private Manifests() {}

  /** A Deployment whose pods each ask for 0.3 of a GPU. */
  public static String sharers(String name, int replicas, String image) {
    return """
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: %1$s}
        spec:
          replicas: %2$d
          selector: {matchLabels: {app: %1$s}}
          template:
            metadata: {labels: {app: %1$s}, annotations: {gpu-fraction: "0.3"}}
            spec:
              terminationGracePeriodSeconds: 1
              containers: [{name: main, image: "%3$s"}]
        ---
        """
        .formatted(name, replicas, image);
  }

  public static String disruptionBudget(String app, int minAvailable) {
    return """
        apiVersion: policy/v1
        kind: PodDisruptionBudget
        metadata: {name: %1$s}
        spec: {minAvailable: %2$d, selector: {matchLabels: {app: %1$s}}}
        ---
        """
        .formatted(app, minAvailable);
  }

  /** Another project's own CRD if it is at hand, or else a small one of the same name. */
  public static Path crd(String project, String plural) {
    Path real = Path.of("../shared/upstream", project, plural + ".crd.yaml");
    if (Files.exists(real)) {
      return real;
    }
    System.err.println("using a stand-in, since the real CRD is not at " + real);
    return Path.of("src/test/resources", plural + ".crd.yaml");
  }
}
