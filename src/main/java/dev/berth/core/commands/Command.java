package dev.berth.core.commands;

import dev.berth.core.model.Key;
import dev.berth.core.model.Owner;
import dev.berth.core.model.Ref;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.claim.ClaimFact;
import dev.berth.core.model.claim.ClaimStatus;
import dev.berth.core.model.claim.Rejection;
import dev.berth.core.model.cluster.Autoscaler;
import dev.berth.core.model.cluster.BudgetSpec;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.cluster.DemandHistogram;
import dev.berth.core.model.cluster.DeviceInjection;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.cluster.Report;
import dev.berth.core.model.gang.GangFact;
import dev.berth.core.model.gang.GangRecord;
import dev.berth.core.model.pod.BindFact;
import dev.berth.core.model.pod.ClaimEntry;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.preemption.Cause;
import dev.berth.core.model.preemption.PreemptionFact;
import dev.berth.core.model.preemption.PreemptionRecord;
import dev.berth.core.sharing.Roster;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Something that the scheduler wants done. Each family goes to one verticle, in order. */
public sealed interface Command {
  /** Work on shared GPUs and their ConfigMaps. */
  sealed interface ForReservation extends Command {}

  /** The removal of a gate. */
  sealed interface ForUngating extends Command {
    Instant gatedSince();
  }

  /** Work on BindRequests. */
  sealed interface ForBinding extends Command {}

  /** GPUPreemptions, and their victims. */
  sealed interface ForPreemption extends Command {}

  /** Placeholders, and the marks on nodes. */
  sealed interface ForAutoscaling extends Command {
    /** That of the pod or the node. */
    String name();

    /** Whether the commands after this one wait for it. */
    default boolean precedesRelease() {
      return false;
    }
  }

  /** Statuses, conditions and Events. */
  sealed interface ForStatus extends Command {}

  /** A shared GPU's members changed. It always precedes the commands that rest on it. */
  record RosterChanged(Roster roster) implements ForReservation {}

  /**
   * Reserve the attempt's shared GPUs and write the pod's maps.
   *
   * @param operator what NVIDIA's GPU Operator is set to do
   * @param dra as in {@link Reserve}
   */
  record Prepare(Attempt attempt, DeviceInjection operator, ClassSpec.@Nullable Dra dra)
      implements ForReservation {}

  /**
   * Reserve the shared GPUs of a gang's slot, or of a BindRequest.
   *
   * @param mayOpen whether a reservation pod may be made
   * @param dra what it claims; null where a device plugin gives it its GPU
   */
  record Reserve(
      long attempt, String node, List<String> groups, boolean mayOpen, ClassSpec.@Nullable Dra dra)
      implements ForReservation {}

  /** Take the maps and group labels from a pod that was not released. */
  record RollBack(long attempt, PodFact pod) implements ForReservation {}

  /** Pin the pod, record the decision on it and remove the gate. */
  record Release(Attempt attempt, Map<String, String> annotations, Instant gatedSince)
      implements ForUngating {}

  /** Give a Workload's pod this node selector, and remove Kueue's topology gate. */
  record AssignDomain(PodFact pod, String version, Map<String, String> selector, Instant gatedSince)
      implements ForUngating {}

  /**
   * Try a BindRequest, and write how that ended.
   *
   * @param pod null if the watch has not shown it, and likewise the node
   */
  record Bind(
      long attempt,
      BindFact request,
      BindFact.Progress progress,
      @Nullable PodFact pod,
      @Nullable NodeFact node,
      boolean scalingUp,
      DeviceInjection operator)
      implements ForBinding {}

  /** Give up a try, if its pod is not bound yet. */
  record CancelBind(long attempt) implements ForBinding {}

  /** A PersistentVolumeClaim has changed, or a PersistentVolume, which has no namespace. */
  record StorageChanged(Key key) implements ForBinding {}

  /** Say which other binders are at work. No request is tried while there is one. */
  record StandBack(List<String> holders) implements ForBinding {}

  /** See to it that a placeholder exists, in place of any other of its name. */
  record PutPlaceholder(Placeholder placeholder) implements ForAutoscaling {
    @Override
    public String name() {
      return placeholder.name();
    }
  }

  /**
   * Delete a placeholder.
   *
   * @param precedesRelease whether its waiter has just been placed. An autoscaler that saw both
   *     would buy a node too many.
   */
  record DeletePlaceholder(String name, boolean precedesRelease) implements ForAutoscaling {}

  /**
   * Set or remove Berth's marks on a node.
   *
   * @param keptFrom null if the node may be removed
   */
  record MarkNode(String name, @Nullable Autoscaler keptFrom, boolean closed)
      implements ForAutoscaling {}

  /** Delete a pod, a VMI or a claim, if the cause still holds. */
  record Evict(Ref subject, EvictionCause cause, String why) implements Command {}

  /**
   * Make or replace a GPUPreemption, or delete it if the record is null.
   *
   * @param base the object as it is believed to be
   * @param grounds what must hold live, for the write that lets evictions begin
   */
  record WritePreemption(
      String name,
      @Nullable PreemptionFact base,
      @Nullable PreemptionRecord record,
      @Nullable Grounds grounds)
      implements ForPreemption {}

  /**
   * What a preemption rests on, besides that its victims still run.
   *
   * @param waiter a gated pod or a pending claim
   * @param budgets those of the waiter and of the victims
   */
  record Grounds(Ref waiter, List<BudgetSpec> budgets) {}

  /**
   * End these pods of a GPUPreemption that is stored as Evicting, and no later pods of their names.
   */
  record EndVictims(String preemption, Map<Ref, Cause> pods) implements ForPreemption {}

  /**
   * Set the {@code Waiting} condition of a pod or a claim, or remove it if the condition is null.
   *
   * @param newReason whether this is worth an Event
   */
  record Explain(
      Ref subject,
      @Nullable WaitingCondition condition,
      boolean newReason,
      Instant since,
      long generation)
      implements ForStatus {}

  /** Record an Event. All but a backfill are Warnings. */
  record Announce(Ref subject, String reason, String message) implements ForStatus {
    public static final String BACKFILLED = "Backfilled";
    public static final String ABANDONED = "PreemptionAbandoned";
    public static final String PLACEHOLDER_BOUND = "PlaceholderBound";
  }

  /**
   * Record that a request has no effect, on a pod and on the last of a chain of controllers.
   *
   * @param owner the first of that chain
   */
  record ReportIgnored(String namespace, @Nullable Ref pod, @Nullable Owner owner, String message)
      implements ForStatus {}

  /** Write decisions to claims one by one, and stop at the first that fails. */
  record WriteClaims(long id, List<ClaimWrite> writes) implements ForStatus {}

  /**
   * A decision about one claim.
   *
   * @param base the claim as it was decided on; if it has changed since, nothing is written
   */
  record ClaimWrite(
      ClaimFact base, ClaimStatus status, boolean protect, @Nullable WaitingCondition condition) {}

  /**
   * Make or replace a GPUGang, or delete it if the record is null.
   *
   * @param base the object as it is believed to be
   */
  record WriteGang(Key gang, @Nullable GangFact base, @Nullable GangRecord record)
      implements ForStatus {}

  /** Note on a pod the node whose freed GPUs are kept for it, or that there is none. */
  record StoreHold(Ref pod, @Nullable String node) implements ForStatus {}

  /** Write again the labels and annotations that a pod was released with. */
  record RestoreMarks(PodFact pod) implements ForStatus {}

  /** Keep what has been learnt about the pods that come. */
  record StoreHistogram(DemandHistogram histogram) implements ForStatus {}

  /** Make the claim of one of a VMI's templates. */
  record CreateClaim(Ref vmi, Key claim, ClaimEntry.Template template) implements ForStatus {}

  /** Replace the status of a class or a budget. */
  record Publish(Ref subject, Report report) implements ForStatus {}

  /** Replace a class's finalizers, if it still has this version. */
  record SetFinalizers(Ref subject, String version, List<String> finalizers) implements ForStatus {}

  /** Store on a VM the nodes that its next template claims avoid. */
  record RecordRejections(Ref vm, List<Rejection> rejections) implements ForStatus {}

  /** Have the API server send pods that request these resources to the webhook. */
  record MatchResources(List<String> resources) implements Command {}

  /** Drop what has not been written of an object's status yet. */
  record Retract(Ref subject) implements ForStatus {}
}
