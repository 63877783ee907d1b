package dev.berth.core.model.pod;

/** What makes pods one gang. */
public enum GangKind {
  /** A label that they share. The pods of a Deployment can be a gang only so. */
  PLAIN("pods"),
  /** One group of a LeaderWorkerSet. */
  LEADER_WORKER_SET("LeaderWorkerSet"),
  JOB_SET("JobSet"),
  KUBEFLOW("Kubeflow job"),
  JOB("Job"),
  STATEFUL_SET("StatefulSet"),
  RAY_CLUSTER("RayCluster");

  private final String noun;

  GangKind(String noun) {
    this.noun = noun;
  }

  /** The word for it in a message. */
  public String noun() {
    return noun;
  }
}
