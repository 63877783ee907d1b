package dev.berth.admission;

import dev.berth.api.GangNames;
import dev.berth.api.KaiNames;
import dev.berth.config.Settings;
import dev.berth.kube.calls.Controllers;
import dev.berth.kube.convert.AutomaticGangs;
import dev.berth.kube.json.Fields;
import io.fabric8.kubernetes.api.model.Pod;
import io.smallrye.mutiny.Uni;
import java.util.List;

/**
 * Gives a new pod what follows from its owners: its place in an automatic gang, and the priority
 * that KAI would give it.
 */
record FromOwners(Settings settings, Lookups lookups) {
  /**
   * Returns whether it may have changed the draft. Only pods of KAI and of TrainJobs cost a read.
   */
  Uni<Boolean> apply(Pod pod, Draft draft) {
    AutomaticGangs gangs = new AutomaticGangs(settings);
    boolean automatic = gangs.includes(pod);
    boolean kai = gangs.isAdoptedFromKai(pod);
    if (automatic) {
      draft.annotations().put(GangNames.AUTOMATIC, "true");
    }
    if (!kai && (automatic || !gangs.includesIfOfTrainJob(pod))) {
      return Uni.createFrom().item(automatic);
    }
    return lookups
        .owners(pod.getMetadata().getNamespace(), Fields.controller(pod.getMetadata()))
        .chain(
            owners -> {
              if (gangs.includesIfOfTrainJob(pod)
                  && owners.stream()
                      .anyMatch(link -> link.owner().kind().equals(AutomaticGangs.TRAIN_JOB))) {
                draft.annotations().put(GangNames.AUTOMATIC, "true");
              }
              return kai ? asKaiWould(pod, draft, owners) : Uni.createFrom().item(true);
            });
  }

  /**
   * KAI's marks are copied from the owners to the pod, where those that have no effect are
   * reported. The top owner's count most.
   */
  private Uni<Boolean> asKaiWould(Pod pod, Draft draft, List<Controllers.Link> owners) {
    String priority = Fields.map(pod.getMetadata().getLabels()).get(KaiNames.PRIORITY_CLASS);
    for (Controllers.Link owner : owners) {
      priority =
          Fields.map(owner.metadata().getLabels()).getOrDefault(KaiNames.PRIORITY_CLASS, priority);
      Fields.map(owner.metadata().getAnnotations())
          .forEach(
              (key, value) -> {
                if (key.equals(KaiNames.TOPOLOGY_REQUIRED)
                    || key.equals(KaiNames.TOPOLOGY_PREFERRED)) {
                  draft.annotations().put(key, value);
                }
              });
    }
    if (priority == null || priority.isEmpty()) {
      return Uni.createFrom().item(true);
    }
    String name = priority;
    Draft.object(draft.metadata(), "labels").put(KaiNames.PRIORITY_CLASS, name);
    // As the pod's real priority, it cannot be edited later, and ResourceQuotas on PriorityClasses
    // apply.
    return lookups
        .priorityClass(name)
        .invoke(
            found ->
                found.ifPresent(
                    given ->
                        draft
                            .spec()
                            .put("priorityClassName", name)
                            .put("priority", given.getInteger("value", 0))
                            .put(
                                "preemptionPolicy",
                                given.getString("preemptionPolicy", "PreemptLowerPriority"))))
        .replaceWith(true);
  }
}
