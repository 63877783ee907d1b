package dev.berth.core.queue;

import dev.berth.core.fairness.Fairness;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Key;
import dev.berth.core.model.Ref;
import dev.berth.core.model.claim.ClaimFact;
import dev.berth.core.model.pod.PodFact;
import java.time.Instant;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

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

  /**
   * A place in the queue. A waiter replaces any other with its id.
   *
   * @param holder the uid of the pod, claim or gang that it is for
   */
  public record Place(
      Stage stage, int priority, Instant created, Key key, String id, String holder) {}

  private static final Comparator<Place> BY_PRIORITY =
      Comparator.comparingInt(Place::priority).reversed();

  /**
   * The order among those of one {@link Fairness.Rank}, and so of all while no budget is a member.
   */
  public static final Comparator<Place> SERVING =
      Comparator.comparing(Place::stage)
          .thenComparing(BY_PRIORITY)
          .thenComparing(Place::created)
          .thenComparing(Place::key)
          .thenComparing(Place::id);

  private QueueOrder() {}

  /** The order as the tiers stand now, with each waiter in the turn of its best. */
  public static Comparator<Place> serving(Fairness fairness) {
    return Comparator.comparing(Place::stage)
        .thenComparing(
            place ->
                place.stage() == Stage.NEW_DEMAND
                    ? fairness.rank(place.holder())
                    : Fairness.Rank.OUTSIDER)
        .thenComparing(SERVING);
  }

  /**
   * Who gets a hold first. Within a tier, and among outsiders of equal priority, its owner keeps
   * it, so that it is not passed around.
   */
  static Comparator<Place> forHolds(Fairness fairness, Collection<Place> holders) {
    Set<String> ids = holders.stream().map(Place::id).collect(Collectors.toSet());
    Set<Fairness.Rank> ranks =
        holders.stream().map(place -> fairness.rank(place.holder())).collect(Collectors.toSet());
    Comparator<Fairness.Rank> byRank =
        Comparator.comparing(Fairness.Rank::tier)
            .reversed()
            .thenComparing(rank -> !ranks.contains(rank))
            .thenComparing(Comparator.naturalOrder());
    Map<String, Fairness.Rank> known = new HashMap<>();
    return Comparator.comparing(
            (Place place) -> known.computeIfAbsent(place.holder(), fairness::rank), byRank)
        .thenComparing(BY_PRIORITY)
        .thenComparing(place -> !ids.contains(place.id()))
        .thenComparing(SERVING);
  }

  /** The pods of claims go oldest first, since claims have no priority. */
  public static Place of(PodFact pod, boolean onClaims) {
    Stage stage = onClaims ? Stage.RELEASE : Stage.NEW_DEMAND;
    return new Place(
        stage, onClaims ? 0 : pod.priority(), pod.created(), pod.ref().key(), pod.uid(), pod.uid());
  }

  public static Place of(Stage stage, ClaimFact claim) {
    return of(stage, claim.ref(), claim.created());
  }

  public static Place of(Stage stage, Ref subject, Instant created) {
    return new Place(stage, 0, created, subject.key(), stage + "/" + subject.uid(), subject.uid());
  }

  public static Place ofGang(Holder gang, boolean placed) {
    return new Place(
        placed ? Stage.RELEASE : Stage.NEW_DEMAND,
        gang.priority(),
        gang.created(),
        gang.ref().key(),
        gang.uid(),
        gang.uid());
  }

  /** New slots for a gang that has some. */
  public static Place ofGrowth(Holder gang, String id) {
    return new Place(
        Stage.NEW_DEMAND, gang.priority(), gang.created(), gang.ref().key(), id, gang.uid());
  }
}
