package dev.berth.core.placement;

import dev.berth.core.facts.GangMarks;
import dev.berth.core.facts.PodFact;
import dev.berth.core.facts.Ref;
import dev.berth.core.facts.WaitingCondition;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What placement keeps about one pod. */
final class PodState {
  /** How far an attempt has come. The first three hold what it was given. */
  enum Stage {
    PREPARING,
    RELEASING,
    /** Written, and assumed until the watch shows it. */
    RELEASED,
    /** Given up while it was being prepared. Its writes must end before they are undone. */
    CANCELLED,
    ROLLING_BACK
  }

  PodFact fact;
  String version = "";

  /** The user that it is listed under, and the node on which it is charged. */
  @Nullable Ref user;

  @Nullable String chargedOn;

  WorkloadUngater.@Nullable Seat seat;

  /** What ties it to a gang, and that gang once its owner is known. */
  @Nullable GangMarks marks;

  @Nullable Gang gang;

  /** The id of the work in flight for this pod; zero if there is none. */
  long work;

  @Nullable Attempt attempt;
  Stage stage = Stage.PREPARING;

  /** Failures in a row, which lengthen the rest before the next try. */
  int failures;

  /** Why its latest release was not written, and since when none has been. */
  @Nullable WaitingCondition writeFailure;

  Instant failingSince = Instant.EPOCH;

  /** Whether it is counted in the mix. */
  boolean learnt;

  boolean failed;
  boolean resting;
  Timers.@Nullable Timer timer;

  /**
   * When it was created. The API has that in whole seconds, so Berth's first sight of a new pod is
   * nearer.
   */
  final Instant since;

  PodState(PodFact fact, Instant now) {
    this.fact = fact;
    since = fact.created().plusSeconds(2).isAfter(now) ? now : fact.created();
  }

  /** The attempt for which the ledger is debited. */
  @Nullable Attempt assumed() {
    return stage == Stage.CANCELLED || stage == Stage.ROLLING_BACK ? null : attempt;
  }

  /**
   * The fact that says whose GPUs it uses. An edit changes nothing while a release is under way.
   */
  PodFact decidedOn() {
    Attempt assumed = assumed();
    return assumed != null ? assumed.pod() : fact;
  }

  void writeFailed(@Nullable WaitingCondition why, Instant now) {
    failingSince = writeFailure == null ? now : failingSince;
    writeFailure = why;
  }

  boolean idle() {
    return work == 0 && !resting;
  }

  /** Whether a gated pod could be released now, if there were room. */
  boolean ready() {
    return idle() && PodPlanner.obstacle(fact) == null;
  }

  /** The node that it has, or is being given. */
  @Nullable String node() {
    Attempt assumed = assumed();
    return assumed != null
        ? assumed.placement().node()
        : fact.scheduling().gated() ? null : fact.scheduling().countsOn();
  }

  /** The same for its groups. */
  List<String> groups() {
    Attempt assumed = assumed();
    return assumed != null ? assumed.placement().groups() : fact.sharing().groups();
  }
}
