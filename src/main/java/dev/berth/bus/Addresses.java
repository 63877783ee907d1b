package dev.berth.bus;

import dev.berth.config.KeyPem;
import dev.berth.core.claims.AdmissionView;
import dev.berth.core.commands.Command;
import dev.berth.core.commands.OperatorRequest;
import dev.berth.core.commands.Outcome;
import dev.berth.core.fairness.DailyUsage;
import dev.berth.core.model.cluster.DeviceInjection;
import dev.berth.core.model.cluster.LeaseFact;
import dev.berth.core.report.Summary;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/** Every fixed address, and so every way in which one verticle can reach another. */
public final class Addresses {
  /**
   * One batch of changes. The reply lets intake send the next, which bounds the queue. Only one
   * that starts over may come sooner, and the reply to the one that it cuts short is false.
   */
  public static final Question<Batch, Boolean> FACTS = new Question<>("placement.facts");

  /** Nothing is to be decided until the next batch, since a watch is not current. */
  public static final Address<Boolean> PAUSE = new Address<>("placement.pause");

  public static final Address<Outcome> OUTCOMES = new Address<>("placement.outcomes");
  public static final Question<Boolean, Summary> SUMMARY = new Question<>("placement.summary");

  /** Answered once the ledger has been built. */
  public static final Question<AdmissionView.Inquiry, AdmissionView> OUTLOOK =
      new Question<>("placement.outlook");

  /** What keeps the watches from being current; empty if nothing does. */
  public static final Question<Boolean, List<WatchProblem>> WATCH_PROBLEMS =
      new Question<>("intake.problems");

  /** The first batch, which may be empty, holds every group that existed at start-up. */
  public static final Address<List<Command.ForReservation>> RESERVATION =
      new Address<>("reservation");

  /** The ids of the GPUs, in the order of the groups. */
  public static final Question<Command.Reserve, List<String>> RESERVE =
      new Question<>("reservation.reserve");

  public static final Address<List<Command.ForBinding>> BINDING = new Address<>("binding");

  /** Answered once the watches have shown all that any leader has written so far. */
  public static final Question<Boolean, Boolean> CATCH_UP = new Question<>("intake.catch-up");

  /** Answered once placement has started over from the whole cluster. */
  public static final Question<Duty, Boolean> RESTART = new Question<>("intake.restart");

  /** Says why every kind must be listed afresh. */
  public static final Address<String> RELIST = new Address<>("intake.relist");

  /** Says why the leader must begin a new term, with nothing remembered. */
  public static final Address<String> START_OVER = new Address<>("election.start-over");

  /** All facts, once there are any; only the revision if that is the one given. */
  public static final Question<Long, Snapshot> SNAPSHOT = new Question<>("intake.snapshot");

  /** Answers whether there is such a thing. It fails on a standby. */
  public static final Question<OperatorRequest, Boolean> NUDGE = new Question<>("placement.nudge");

  /** The commands of one turn, for the UI's list of recent decisions. */
  public static final Address<List<Command>> DECISIONS = new Address<>("web.decisions");

  /** The Lease of the election, or that there is none. */
  public static final Address<Optional<LeaseFact>> LEASE = new Address<>("election.lease");

  public static final Address<List<Command.ForUngating>> UNGATING = new Address<>("ungating");
  public static final Address<List<Command.Evict>> EVICTION = new Address<>("eviction");
  public static final Address<List<Command.ForPreemption>> PREEMPTION =
      new Address<>("eviction.preemptions");

  /** Answered once the commands that precede a release have been tried. */
  public static final Question<List<Command.ForAutoscaling>, Boolean> AUTOSCALING =
      new Question<>("autoscaling");

  /** The statuses that a leader has yet to write before it stops. */
  public static final Question<Boolean, List<Command.Publish>> LAST_REPORTS =
      new Question<>("placement.last-reports");

  /** Answered once these have been tried. */
  public static final Question<List<Command.Publish>, Boolean> PUBLISH_NOW =
      new Question<>("status.now");

  /** Given up to when use is stored, the use that has been counted since this was last asked. */
  public static final Question<Optional<Instant>, Optional<DailyUsage.Slice>> DAILY_USAGE =
      new Question<>("placement.daily-usage");

  /** Answered once the use up to now has been stored. */
  public static final Question<Boolean, Boolean> STORE_USAGE = new Question<>("reporting.usage");

  public static final Address<List<Command.ForStatus>> STATUS = new Address<>("status");

  public static final Address<Registered> REGISTERED = new Address<>("registration.objects");

  /**
   * The resources whose pods must reach the webhook. Empty on a standby, which leaves them to the
   * leader.
   */
  public static final Address<List<String>> GPU_RESOURCES = new Address<>("registration.resources");

  /** What NVIDIA's GPU Operator is set to do, after each change. */
  public static final Address<DeviceInjection> GPU_OPERATOR = new Address<>("admission.operator");

  public static final Address<KeyPem> CERTIFICATE = new Address<>("admission.certificate");

  /** What keeps the webhook from being served; empty if nothing does. */
  public static final Question<Boolean, List<String>> WEBHOOK_PROBLEMS =
      new Question<>("admission.problems");

  /** Answered once the reviews under way have ended, or this long has passed. */
  public static final Question<Duration, Boolean> CLOSE_WEBHOOK = new Question<>("admission.close");

  public static final Address<Observation> OBSERVATIONS = new Address<>("web.observations");

  private Addresses() {}
}
