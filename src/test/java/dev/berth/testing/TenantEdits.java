package dev.berth.testing;

import dev.berth.api.GangNames;
import dev.berth.api.KaiNames;
import dev.berth.api.KubeVirtNames;
import dev.berth.api.KueueNames;
import dev.berth.api.Names;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.OwnerReference;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.random.RandomGenerator;

/**
 * Edits of every field of a pod that a fact rests on and that the admission policies leave to a
 * tenant.
 */
public final class TenantEdits {
  /** Each key is followed by its values. An @ stands for the namespace. */
  private static final List<List<String>> LABELS =
      List.of(
          List.of(KubeVirtNames.COMPONENT, KubeVirtNames.LAUNCHER),
          List.of(KubeVirtNames.MIGRATION, "m"),
          List.of(GangNames.GANG, "@0", "@2", "@3", "@4", "@5"),
          List.of(GangNames.LWS_NAME, "lws"),
          List.of(GangNames.JOBSET_NAME, "set"),
          List.of(GangNames.JOB_INDEX, "0", "1"),
          List.of(KueueNames.QUEUE, "q"),
          List.of(Names.CLASS, "even", "odd"));

  private static final List<List<String>> ANNOTATIONS =
      List.of(
          List.of(GangNames.SIZE, "1", "2", "3"),
          List.of(GangNames.REQUIRED, "rack", "nowhere"),
          List.of(KueueNames.WORKLOAD, "w"),
          List.of(KaiNames.POD_GROUP, "g"));

  private TenantEdits() {}

  /** Sets or removes one label or annotation, or gives the pod one of these owners or none. */
  public static void any(ObjectMeta pod, List<OwnerReference> owners, RandomGenerator random) {
    switch (random.nextInt(6)) {
      case 0 ->
          pod.setOwnerReferences(
              new ArrayList<>(
                  owners.stream().skip(random.nextInt(owners.size() + 1)).limit(1).toList()));
      case 1 -> change(pod, pod.getAnnotations(), ANNOTATIONS, random);
      // These two decide most.
      case 2, 3 -> change(pod, pod.getLabels(), List.of(LABELS.get(0), LABELS.get(2)), random);
      default -> change(pod, pod.getLabels(), LABELS, random);
    }
  }

  private static void change(
      ObjectMeta pod,
      Map<String, String> marks,
      List<List<String>> choices,
      RandomGenerator random) {
    List<String> choice = choices.get(random.nextInt(choices.size()));
    if (marks.remove(choice.get(0)) == null || random.nextInt(4) == 0) {
      marks.put(
          choice.get(0),
          choice.get(1 + random.nextInt(choice.size() - 1)).replace("@", pod.getNamespace()));
    }
  }
}
