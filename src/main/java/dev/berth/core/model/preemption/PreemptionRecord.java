package dev.berth.core.model.preemption;

import dev.berth.core.model.Digests;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Ref;
import dev.berth.core.model.Tier;
import dev.berth.core.model.pod.Demand;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a GPUPreemption says.
 *
 * @param waiter a pod, a claim or a gang
 * @param notBefore when the victims may be evicted
 * @param evicting false while it is only planned
 */
public record PreemptionRecord(
    Ref waiter,
    Tier tier,
    Instant notBefore,
    List<Room> room,
    List<Victim> victims,
    boolean evicting) {
  /**
   * Room on one node that is kept.
   *
   * @param demand requests and a share
   * @param move null if the room is the waiter's
   */
  public record Room(String node, Demand demand, List<String> groups, @Nullable Move move) {}

  /**
   * Says whom the room of a moved pod is kept for: the next pod of the controller with this uid.
   */
  public record Move(Ref pod, String controller) {}

  /**
   * A pod, a gang, or some slots that an elastic gang has above its minimum.
   *
   * @param releasedAt tells a gang from the same one, placed again
   * @param slots those slots, as set/rank
   */
  public record Victim(
      Cause cause, Tier tier, Ref unit, Instant releasedAt, List<String> slots, List<Ref> pods) {
    public boolean isGang() {
      return unit.kind() == ObjectKind.GANG;
    }

    public Victim with(List<Ref> others) {
      return new Victim(cause, tier, unit, releasedAt, slots, others);
    }
  }

  /**
   * The name of a waiter's GPUPreemption. A gang may have no object of its own yet, and so no uid.
   */
  public static String nameFor(Ref waiter) {
    return waiter.kind() == ObjectKind.GANG
        ? "gang-" + Digests.sha256(waiter.key().toString(), 32)
        : waiter.uid();
  }

  public String name() {
    return nameFor(waiter);
  }

  public String phase() {
    return evicting ? "Evicting" : "Planned";
  }

  public PreemptionRecord with(List<Room> otherRoom, List<Victim> others, boolean nowEvicting) {
    return new PreemptionRecord(waiter, tier, notBefore, otherRoom, others, nowEvicting);
  }
}
