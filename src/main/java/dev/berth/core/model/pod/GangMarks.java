package dev.berth.core.model.pod;

import org.jspecify.annotations.Nullable;

/**
 * What ties a pod to a gang that Berth places.
 *
 * @param name the gang's label, or the name of its owner
 * @param groupIndex which of a LeaderWorkerSet's groups it is in; else empty
 * @param set which of its owner's templates it came from; empty if there is only one
 * @param size the size of the gang as the pod states it, if it does
 * @param queued whether it names a queue, which makes it Kueue's where Kueue is installed
 * @param controller the uid of the pod's controller, which leads to the gang's owner
 * @param automatic whether its owner's GPU pods are a gang with no annotation
 * @param minMembers how many pods the gang may start with, as the pod states it
 */
public record GangMarks(
    GangKind kind,
    String name,
    String groupIndex,
    String set,
    @Nullable String size,
    TopologyRequest request,
    boolean queued,
    @Nullable String controller,
    boolean automatic,
    @Nullable String minMembers) {
  /** The most pods in a gang, and the most shares of GPUs. Its record must fit one API object. */
  public static final int MAX_SIZE = 5000;

  /** The sets of a LeaderWorkerSet that has a template for its leader. */
  public static final String LEADER = "leader";

  public static final String WORKERS = "workers";

  /** The name of the only set of a gang. */
  public static final String MAIN = "main";
}
