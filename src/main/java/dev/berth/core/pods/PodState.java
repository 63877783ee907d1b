package dev.berth.core.pods;

import dev.berth.core.commands.Attempt;
import dev.berth.core.commands.Command;
import dev.berth.core.model.Ref;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.device.DeviceDemand;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.planning.PodPlanner;
import dev.berth.core.queue.Timers;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What the scheduler keeps about one pod. */
public final class PodState {
  public static final Comparator<PodState> OLDEST_FIRST =
      Comparator.comparing(PodState::fact, PodFact.OLDEST_FIRST);

  /** How far an attempt has come. In the first three, the ledger counts its placement. */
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

  /** Its ResourceClaims, by name. Its fact has what they ask for. */
  DeviceDemand devices = DeviceDemand.NONE;

  boolean gone;

  /** Whether it is past its grace period on a node that is down, and so is charged nothing. */
  boolean writtenOff;

  /** The node on which it is charged, or would be if it were not written off. */
  @Nullable String chargedOn;

  /** The id of the work in flight for this pod; zero if there is none. */
  long work;

  @Nullable Attempt attempt;
  Stage stage = Stage.PREPARING;

  /** Failures in a row, which lengthen the back-off before the next try. */
  int failures;

  /** Why its latest release was not written, and since when none has been. */
  @Nullable WaitingCondition writeFailure;

  Instant failingSince = Instant.EPOCH;

  /** Whether the scheduler has ended it for a pod of higher priority. */
  boolean preempted;

  /** Whether a preemption names it, so that what it frees is not kept for its successor. */
  boolean victim;

  /** When the right ends by which it was given what an earlier pod had. */
  @Nullable Instant successorUntil;

  /** Whether it is counted in the demand histogram. */
  boolean learnt;

  boolean failed;
  boolean backingOff;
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

  public PodFact fact() {
    return fact;
  }

  public Ref ref() {
    return fact.ref();
  }

  /** Whether it exists and has not finished. */
  public boolean active() {
    return !gone && !fact.finished();
  }

  /** The VMI or pod whose claims it runs on. */
  public @Nullable Ref user() {
    return gone ? null : decidedOn().user();
  }

  public void setVictim(boolean named) {
    victim = named;
  }

  /** When it was released, or its release was decided on. */
  public Instant started() {
    Attempt assumed = assumed();
    return assumed != null ? assumed.at() : fact.started();
  }

  public boolean writtenOff() {
    return writtenOff;
  }

  public @Nullable String chargedOn() {
    return chargedOn;
  }

  /** Why its release cannot be written, while it is still gated. */
  public @Nullable WaitingCondition releaseFailure() {
    return fact.awaitsRelease() ? writeFailure : null;
  }

  public Instant failingSince() {
    return failingSince;
  }

  /** For a pod that now waits for something else. */
  public void forgetReleaseFailure() {
    writeFailure = null;
  }

  /**
   * The command that gives a Workload's pod its node selector, if the pod has not changed since.
   */
  public Command assignDomain(Map<String, String> selector) {
    return new Command.AssignDomain(fact, version, selector, since);
  }

  /** The attempt that the ledger counts, ahead of the watch. */
  public @Nullable Attempt assumed() {
    return stage == Stage.CANCELLED || stage == Stage.ROLLING_BACK ? null : attempt;
  }

  /**
   * The fact that says whose GPUs it uses. An edit changes nothing while a release is under way.
   */
  public PodFact decidedOn() {
    Attempt assumed = assumed();
    return assumed != null ? assumed.pod() : fact;
  }

  void writeFailed(@Nullable WaitingCondition why, Instant now) {
    failingSince = writeFailure == null ? now : failingSince;
    writeFailure = why;
  }

  public boolean idle() {
    return work == 0 && !backingOff;
  }

  /** Whether a gated pod could be released now, if there were room. */
  public boolean ready() {
    return idle() && PodPlanner.obstacle(fact) == null;
  }

  /** The node that it has, or is being given. */
  public @Nullable String node() {
    Attempt assumed = assumed();
    return assumed != null
        ? assumed.placement().node()
        : fact.scheduling().gated() ? null : fact.scheduling().countsOn();
  }

  /** The same for its shared GPUs. */
  public List<String> groups() {
    Attempt assumed = assumed();
    return assumed != null ? assumed.placement().groups() : fact.sharing().groups();
  }
}
