package dev.berth.api;

/** The marks by which pods ask to be a gang, and by which their owners number them. */
public final class GangNames {
  /** Label: the gang of a plain pod. */
  public static final String GANG = "berth.dev/gang";

  /** Annotation: how many plain pods make the gang. */
  public static final String SIZE = "berth.dev/gang-size";

  /** Annotation: how many pods an elastic gang starts with. */
  public static final String MIN_MEMBERS = "berth.dev/min-members";

  /** Annotation: the webhook has found that the GPU pods of this pod's owner are a gang. */
  public static final String AUTOMATIC = "berth.dev/automatic-gang";

  public static final String REQUIRED = "berth.dev/topology-required";
  public static final String PREFERRED = "berth.dev/topology-preferred";

  public static final String KUEUE_REQUIRED = KueueNames.GROUP + "/podset-required-topology";
  public static final String KUEUE_PREFERRED = KueueNames.GROUP + "/podset-preferred-topology";
  public static final String UNCONSTRAINED = KueueNames.GROUP + "/podset-unconstrained-topology";
  public static final String SLICE_LEVEL = KueueNames.GROUP + "/podset-slice-required-topology";
  public static final String SLICE_SIZE = KueueNames.GROUP + "/podset-slice-size";
  public static final String NESTED_SLICES = SLICE_LEVEL + "-constraints";
  public static final String GROUP = KueueNames.GROUP + "/podset-group-name";

  public static final String LWS_NAME = "leaderworkerset.sigs.k8s.io/name";
  public static final String LWS_GROUP = "leaderworkerset.sigs.k8s.io/group-index";
  public static final String LWS_SIZE = "leaderworkerset.sigs.k8s.io/size";
  public static final String LWS_INDEX = "leaderworkerset.sigs.k8s.io/worker-index";

  public static final String JOBSET_NAME = "jobset.sigs.k8s.io/jobset-name";
  public static final String JOBSET_SET = "jobset.sigs.k8s.io/replicatedjob-name";
  public static final String JOBSET_JOB = "jobset.sigs.k8s.io/job-index";

  public static final String JOBSET_EXCLUSIVE = "alpha.jobset.sigs.k8s.io/exclusive-topology";
  public static final String LWS_EXCLUSIVE = "leaderworkerset.sigs.k8s.io/exclusive-topology";
  public static final String RAY_CLUSTER = "ray.io/cluster";
  public static final String RAY_GROUP = "ray.io/group";
  public static final String RAY_HEAD_GROUP = "headgroup";
  public static final String KUBEFLOW_NAME = "training.kubeflow.org/job-name";
  public static final String KUBEFLOW_SET = "training.kubeflow.org/replica-type";
  public static final String KUBEFLOW_ROLE = "training.kubeflow.org/job-role";
  public static final String KUBEFLOW_INDEX = "training.kubeflow.org/replica-index";

  public static final String JOB_INDEX = "batch.kubernetes.io/job-completion-index";
  public static final String STATEFUL_SET_INDEX = "apps.kubernetes.io/pod-index";

  private GangNames() {}
}
