package dev.berth.core.model.pod;

import dev.berth.core.model.Fact;
import dev.berth.core.model.Key;
import dev.berth.core.model.Ref;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A BindRequest: KAI's scheduler has chosen a node for a pod.
 *
 * @param podUid the pod that owns it, if one does
 * @param portion the share of each GPU, as written; null if none is given
 * @param numaZones the predicted NUMA zones as JSON; null if there are none
 * @param devices its DRA allocations as JSON; null if there are none
 */
public record BindFact(
    Ref ref,
    Key pod,
    @Nullable String podUid,
    String node,
    String type,
    List<String> groups,
    @Nullable String portion,
    @Nullable String numaZones,
    @Nullable String devices,
    int backoffLimit,
    boolean terminating,
    Progress progress)
    implements Fact.OfObject {
  public static final String SHARED = "Fraction";

  /** Its status. */
  public record Progress(String phase, int failures) {
    public static final String SUCCEEDED = "Succeeded";
    public static final String FAILED = "Failed";

    public boolean succeeded() {
      return phase.equals(SUCCEEDED);
    }

    public boolean failed() {
      return phase.equals(FAILED);
    }
  }

  public boolean shared() {
    return type.equals(SHARED);
  }

  /** Whether this is the pod that it was made for, and not a later one of that name. */
  public boolean isFor(PodFact candidate) {
    return candidate.ref().key().equals(pod) && (podUid == null || podUid.equals(candidate.uid()));
  }

  /** The status after one more try. */
  public Progress after(Progress before, boolean success) {
    return success
        ? new Progress(Progress.SUCCEEDED, before.failures())
        : new Progress(
            Progress.FAILED, before.failures() + (before.failures() < backoffLimit ? 1 : 0));
  }

  /** Whether a request with this status is never tried again. */
  public boolean isSettled(Progress now) {
    return now.succeeded() || (now.failed() && now.failures() >= backoffLimit);
  }
}
