package dev.berth.kube.convert;

import dev.berth.api.Names;
import dev.berth.config.Settings;
import dev.berth.core.model.Owner;
import dev.berth.core.model.pod.GangKind;
import dev.berth.core.model.pod.GangMarks;
import dev.berth.core.model.pod.Scheduling;
import dev.berth.core.sharing.ShareRequest;
import dev.berth.kube.devices.PodClaims;
import dev.berth.kube.json.Fields;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.Set;

/**
 * Says which pods are in a gang because of the kind of their owner. It must see a pod before its
 * scheduler is replaced.
 */
public record AutomaticGangs(Settings settings) {
  public static final String TRAIN_JOB = "TrainJob";

  /** The kinds whose pods KAI's pod grouper starts together. A TrainJob's are a JobSet's. */
  private static final Set<String> OF_KAI =
      Set.of(
          "PyTorchJob",
          "TFJob",
          "XGBoostJob",
          "JAXJob",
          "MPIJob",
          "RayCluster",
          "LeaderWorkerSet",
          "JobSet");

  /** Whether a pod was written for KAI, and Berth places it. */
  public boolean isAdoptedFromKai(Pod pod) {
    String scheduler = Fields.text(pod.getSpec().getSchedulerName());
    return settings.adoptSchedulers().contains(scheduler)
        && (scheduler.equals(Scheduling.KAI)
            || scheduler.equals(settings.binder().schedulerName()));
  }

  public boolean includes(Pod pod) {
    String kind = kindOf(pod);
    return settings.automaticGangs().contains(kind)
        || (OF_KAI.contains(kind) && isAdoptedFromKai(pod));
  }

  /** Whether it is in a gang if its JobSet is a TrainJob's, which the pod does not say. */
  public boolean includesIfOfTrainJob(Pod pod) {
    return settings.automaticGangs().contains(TRAIN_JOB)
        && kindOf(pod).equals(GangKind.JOB_SET.noun());
  }

  /** Empty for a pod that cannot be in its owner's gang. */
  private String kindOf(Pod pod) {
    String scheduler = Fields.text(pod.getSpec().getSchedulerName());
    GangMarks marks = GangMarking.of(pod.getMetadata());
    Owner controller = Fields.controller(pod.getMetadata());
    if (marks == null
        || controller == null
        || Fields.map(pod.getMetadata().getAnnotations()).containsKey(Names.CLAIMS)
        || !(settings.isStockScheduler(scheduler) || settings.adoptSchedulers().contains(scheduler))
        || !(PodRequests.of(pod).hasDevices()
            || PodSharing.request(pod) instanceof ShareRequest.Valid
            || (settings.readsDra() && PodClaims.asks(pod))
            || GangMarking.asks(pod))
        // The pods of a gang cannot share a ResourceClaim, and others can.
        || (settings.readsDra() && PodClaims.shares(pod))) {
      return "";
    }
    // An MPIJob's launcher is the pod of a Job.
    return marks.kind() != GangKind.KUBEFLOW
        ? marks.kind().noun()
        : controller.kind().equals("Job") ? "MPIJob" : controller.kind();
  }
}
