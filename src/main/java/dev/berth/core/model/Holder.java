package dev.berth.core.model;

import java.time.Instant;
import java.util.Comparator;

/** Whom a ledger entry belongs to: a pod, a claim, a gang or a Workload. */
public record Holder(Ref ref, int priority, Instant created, RunPolicy policy) {
  /** For room that is only tried out, and counts against no budget. */
  public static final Holder NOBODY = of(new Ref(ObjectKind.POD, "", new Key("", "")));

  /** The order in which new demand is served. */
  public static final Comparator<Holder> SERVING =
      Comparator.comparingInt(Holder::priority)
          .reversed()
          .thenComparing(Holder::created)
          .thenComparing(holder -> holder.ref().key())
          .thenComparing(Holder::uid);

  /** For one that never waits in the queue. */
  public static Holder of(Ref ref) {
    return new Holder(ref, 0, Instant.EPOCH, RunPolicy.UNMANAGED);
  }

  /** The same holder, as it asks for what only replaces what it has. */
  public Holder pastAllHolds() {
    return new Holder(ref, Integer.MAX_VALUE, Instant.MIN, policy);
  }

  /** Whether it was made by {@link #pastAllHolds}. */
  public boolean replaces() {
    return created.equals(Instant.MIN);
  }

  public String uid() {
    return ref.uid();
  }

  /** The namespace whose budgets it is charged to. */
  public String tenant() {
    return ref.namespace();
  }
}
