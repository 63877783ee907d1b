package dev.berth.core.scheduler;

import dev.berth.core.model.Key;
import dev.berth.testing.TestPod;
import java.util.Random;
import java.util.function.UnaryOperator;

/** Gives a history's pods priorities, rules about other pods and volumes. */
final class RandomRules {
  private static final String TERM =
      "{requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: %s, labelSelector: {matchLabels: {app: a%d}}}]}";
  private static final String SPREAD =
      "[{maxSkew: 1, topologyKey: %s, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: a%d}}}]";

  private final Store store;
  private final Random random;

  RandomRules(Store store, Random random) {
    this.store = store;
    this.random = random;
  }

  /** Rules for all pods of one template. Nearly half of the templates have none. */
  UnaryOperator<TestPod> next(String namespace) {
    int app = random.nextInt(2);
    String key = random.nextBoolean() ? "rack" : "kubernetes.io/hostname";
    String spec =
        switch (random.nextInt(12)) {
          case 0, 1 -> "priority: " + (1 + random.nextInt(3));
          case 2 -> "affinity: {podAffinity: %s}".formatted(TERM.formatted(key, random.nextInt(2)));
          case 3 ->
              "affinity: {podAntiAffinity: %s}".formatted(TERM.formatted(key, random.nextInt(2)));
          case 4 -> "topologySpreadConstraints: " + SPREAD.formatted(key, app);
          case 5 ->
              "volumes: [{name: v, persistentVolumeClaim: {claimName: %s}}]"
                  .formatted(volumeClaim(namespace));
          case 6 ->
              "topologySpreadConstraints: "
                  + SPREAD.formatted(key, app).replace("DoNotSchedule", "ScheduleAnyway");
          default -> "";
        };
    return pod -> (spec.isEmpty() ? pod : pod.spec(spec)).labelled("app", "a" + app);
  }

  /** Makes or replaces a claim. Most are bound to a volume that only one rack can mount. */
  private String volumeClaim(String namespace) {
    int number = random.nextInt(2);
    String volume = "disk" + number;
    store.put(TestStorage.volume(volume, "", 1, "rack", "a" + number));
    Key key = new Key(namespace, "data" + number);
    store.put(
        TestStorage.claim(
            key,
            "",
            1,
            random.nextInt(4) == 0 ? "ReadWriteOncePod" : "ReadWriteOnce",
            volume,
            random.nextInt(5) > 0));
    return key.name();
  }
}
