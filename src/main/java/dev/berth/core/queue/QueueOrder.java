package dev.berth.core.queue;

import dev.berth.core.model.Holder;
import dev.berth.core.model.Key;
import dev.berth.core.model.Ref;
import dev.berth.core.model.claim.ClaimFact;
import dev.berth.core.model.pod.PodFact;
import java.time.Instant;
import java.util.Comparator;
import java.util.function.Predicate;

/** The order in which waiters are served. The queue, the holds and {@code status} all use it. */
public final class QueueOrder {
  /** The kinds of work. Each comes after those whose decisions it has to see. */
  public enum Stage {
    CLAIM_STATUS,
    ATTACHMENT,
    /** The lost claims of a VM that still has others. */
    REPAIR,
    /** Pods whose GPUs are set aside already: those of claims, placed gangs and Workloads. */
    RELEASE,
    REFUSAL,
    RELOCATION,
    REBIND,
    /** New claims, pods and gangs. */
    NEW_DEMAND,
    DELETION
  }

  /** A place in the queue. A waiter replaces any other with its id. */
  public record Place(Stage stage, int priority, Instant created, Key key, String id) {}

  private static final Comparator<Place> BY_PRIORITY =
      Comparator.comparingInt(Place::priority).reversed();

  public static final Comparator<Place> SERVING =
      Comparator.comparing(Place::stage)
          .thenComparing(BY_PRIORITY)
          .thenComparing(Place::created)
          .thenComparing(Place::key)
          .thenComparing(Place::id);

  private QueueOrder() {}

  /**
   * Who gets a hold first. Among equal priorities its owner keeps it, so that it is not passed
   * around.
   */
  static Comparator<Place> forHolds(Predicate<Place> hasHold) {
    return BY_PRIORITY.thenComparing(place -> !hasHold.test(place)).thenComparing(SERVING);
  }

  /** The pods of claims go oldest first, since claims have no priority. */
  public static Place of(PodFact pod, boolean onClaims) {
    Stage stage = onClaims ? Stage.RELEASE : Stage.NEW_DEMAND;
    return new Place(
        stage, onClaims ? 0 : pod.priority(), pod.created(), pod.ref().key(), pod.uid());
  }

  public static Place of(Stage stage, ClaimFact claim) {
    return of(stage, claim.ref(), claim.created());
  }

  public static Place of(Stage stage, Ref subject, Instant created) {
    return new Place(stage, 0, created, subject.key(), stage + "/" + subject.uid());
  }

  public static Place ofGang(Holder gang, boolean placed) {
    return new Place(
        placed ? Stage.RELEASE : Stage.NEW_DEMAND,
        gang.priority(),
        gang.created(),
        gang.ref().key(),
        gang.uid());
  }

  /** New slots for a gang that has some. */
  public static Place ofGrowth(Holder gang, String id) {
    return new Place(Stage.NEW_DEMAND, gang.priority(), gang.created(), gang.ref().key(), id);
  }
}
