package dev.berth.core.claims;

import dev.berth.core.model.Holder;
import dev.berth.core.model.Ref;
import dev.berth.core.model.RunPolicy;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.claim.ClaimFact;
import dev.berth.core.model.claim.ClaimPhase;
import dev.berth.core.model.claim.ClaimStatus;
import java.util.Comparator;
import org.jspecify.annotations.Nullable;

/** A claim as stored, and as Berth has decided that it should be. */
public final class Claim {
  public static final Comparator<Claim> OLDEST_FIRST =
      Comparator.comparing((Claim claim) -> claim.fact.created())
          .thenComparing(claim -> claim.ref().key());

  ClaimFact fact;
  ClaimStatus status;
  boolean protect;
  @Nullable WaitingCondition condition;
  boolean busy;
  int failures;

  Claim(ClaimFact fact) {
    this.fact = fact;
    status = fact.status();
    protect = fact.isProtected();
    condition = fact.waiting();
  }

  /** The claim as the API server has it. */
  public ClaimFact fact() {
    return fact;
  }

  /** Its status with every decision made so far, written or not. */
  ClaimStatus status() {
    return status;
  }

  /** Whether it is to have Berth's finalizer. */
  boolean protect() {
    return protect;
  }

  @Nullable WaitingCondition condition() {
    return condition;
  }

  Ref ref() {
    return fact.ref();
  }

  public Holder holder() {
    return new Holder(ref(), 0, fact.created(), RunPolicy.FIXED);
  }

  String className() {
    return fact.className();
  }

  int count() {
    return fact.count();
  }

  /**
   * Whether a write is in flight or backing off after a failure. Nothing is decided for it
   * meanwhile.
   */
  boolean busy() {
    return busy;
  }

  /** Whether a decision has yet to be written. */
  public boolean unwritten() {
    return !status.equals(fact.status()) || protect != fact.isProtected();
  }

  /** Whether it is waiting to be placed for its own sake, and not for a user's. */
  boolean isPending() {
    return !status.phase().charged()
        && status.user() == null
        && !fact.template()
        && !fact.terminating();
  }

  /** For example, "data is Bound on node-1". */
  String phrase() {
    String phase =
        status.phase() == ClaimPhase.NEW ? ClaimPhase.PENDING.label() : status.phase().label();
    return ref().name() + " is " + phase + (status.node() == null ? "" : " on " + status.node());
  }
}
