package dev.berth.core.commands;

import dev.berth.core.model.Key;
import dev.berth.core.model.claim.ClaimFact;
import dev.berth.core.model.gang.GangFact;
import dev.berth.core.model.pod.BindFact;
import dev.berth.core.model.preemption.PreemptionFact;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What the verticles report back to the scheduler. */
public sealed interface Outcome {
  /** How a command for an attempt ended. Each such command gets exactly one. */
  sealed interface OfAttempt extends Outcome {
    long attempt();
  }

  /**
   * The GPUs are reserved.
   *
   * @param annotations what the pod's release must set for the container runtime
   */
  record Prepared(long attempt, Map<String, String> annotations) implements OfAttempt {
    public Prepared(long attempt) {
      this(attempt, Map.of());
    }
  }

  /** A shared GPU could not be reserved. */
  record NotReserved(long attempt, String group, String cause) implements OfAttempt {}

  record Released(long attempt) implements OfAttempt {}

  /** The pod has changed or gone since the decision, which no longer applies. */
  record Outdated(long attempt) implements OfAttempt {}

  /** A write for this pod failed, and is known not to have taken effect. */
  record Failed(long attempt, String cause) implements OfAttempt {}

  record RolledBack(long attempt) implements OfAttempt {}

  /** A shared GPU has no members, and no reservation pod that the watch has yet to show. */
  record GroupRetired(String group) implements Outcome {}

  /**
   * A command to write claims has ended.
   *
   * @param latest each claim that was written or read, as it then was
   * @param gone the uids of those that no longer exist
   * @param failure why a write failed; null also if one was given up because its claim had changed
   */
  record ClaimsWritten(long id, List<ClaimFact> latest, Set<String> gone, @Nullable String failure)
      implements Outcome {}

  /**
   * A write of a GPUGang has ended. One that failed may still have landed.
   *
   * @param stored null if it was deleted, or the write failed
   */
  record GangWritten(Key gang, @Nullable GangFact stored, @Nullable String failure)
      implements Outcome {}

  /**
   * A write of a GPUPreemption has ended.
   *
   * @param stored the object as it is now, as far as is known; null if there is none
   * @param failure why the write failed, which may still have landed
   * @param outdated whether nothing was written, since its grounds no longer hold
   * @param refused by uid, why each of these pods may not be moved; nothing was written then either
   */
  record PreemptionWritten(
      String name,
      @Nullable PreemptionFact stored,
      @Nullable String failure,
      boolean outdated,
      Map<String, String> refused)
      implements Outcome {
    public static PreemptionWritten as(String name, @Nullable PreemptionFact stored) {
      return new PreemptionWritten(name, stored, null, false, Map.of());
    }
  }

  /**
   * A command to end victims has ended.
   *
   * @param ended the uids of those that are gone, or due to go
   * @param refused by uid, why each of these pods may not be moved
   */
  record VictimsEnded(String preemption, Set<String> ended, Map<String, String> refused)
      implements Outcome {}

  /** A try at a BindRequest has ended, and the request has this status. */
  record BindEnded(String request, BindFact.Progress progress) implements Outcome {}

  /**
   * A write of a placeholder or of a node's marks has ended. One that failed may still have landed.
   */
  record AutoscalingWritten(Command.ForAutoscaling command, @Nullable String failure)
      implements Outcome {}

  record ClaimNotCreated(Key claim, String cause) implements Outcome {}

  /**
   * A command to assign a pod its domain has ended.
   *
   * @param selector the node selector with which it is past the gate, whoever wrote that; null if
   *     it is not
   * @param failure why the write failed; null also if the pod had changed or gone
   */
  record DomainAssigned(
      String pod, @Nullable Map<String, String> selector, @Nullable String failure)
      implements Outcome {}
}
