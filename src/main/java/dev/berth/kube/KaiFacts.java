package dev.berth.kube;

import dev.berth.core.facts.ObjectKind;
import dev.berth.core.facts.Ref;
import dev.berth.core.facts.WorkloadFact;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import java.util.List;
import java.util.Set;

/** Turns KAI's objects into facts. */
public final class KaiFacts {
  private KaiFacts() {}

  public static WorkloadFact podGroup(GenericKubernetesResource object) {
    Ref ref = Fields.ref(ObjectKind.POD_GROUP, object.getMetadata());
    int members =
        Trees.integer(Trees.at(object.getAdditionalProperties(), "spec", "minMember")).orElse(1);
    return new WorkloadFact(
        ref,
        Fields.time(object.getMetadata().getCreationTimestamp()),
        WorkloadFact.podGroupKey(ref.key()),
        List.of(new WorkloadFact.PodSet("", members, members, null, null, null, null, null)),
        Set.of());
  }
}
