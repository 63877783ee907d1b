package dev.berth.core.model;

import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The reasons of a {@code Waiting} condition. Their labels are public names. */
public enum Reason {
  CLASS_NOT_FOUND("ClassNotFound", "create that GPUClass, or name one that exists"),
  CLASS_DELETED("ClassDeleted", "name another GPUClass"),
  BUDGETS_UNAVAILABLE("BudgetsUnavailable", "mend that budget, or install the missing CRD"),
  NOT_ENTITLED("NotEntitled", "set vgpu: true on those budgets"),
  RAW_KEY("RawKey", "give that budget a total, or a limit for the class"),
  BUDGET("Budget"),
  CAPACITY("Capacity"),
  CORDONED("Cordoned", "uncordon that node"),
  CLAIM_MISSING("ClaimMissing", "create that GPUClaim"),
  CLAIM_IN_USE("ClaimInUse", "stop the claim's present user, or name another claim"),
  NAME_TAKEN("NameTaken"),
  WAITING_FOR_POD("WaitingForPod"),
  VMI_NOT_FOUND("VMINotFound"),
  NODE_AFFINITY("NodeAffinity"),
  NODE_REJECTED("NodeRejected"),
  VOLUME_NOT_READY("VolumeNotReady", "have that PersistentVolumeClaim made and bound"),
  OTHER_GATES("OtherGates", "have those gates removed by whatever set them"),
  INVALID_REQUEST("InvalidRequest", "correct the pod, and create it again"),
  HELD_FOR_OTHER("HeldForOther"),
  INVALID_GANG("InvalidGang", "correct the request, and create the pods again"),
  GANG_INCOMPLETE(
      "GangIncomplete", "create the missing pods, or raise the ResourceQuota that stops them"),
  GANG_CHANGED("GangChanged", "end the gang's released pods, so that it is placed afresh"),
  OWNER_NOT_READY("OwnerNotReady", "create or resume its owner"),
  SLOT_IN_USE("SlotInUse", "let the pod before it end"),
  HOST_FAILED("HostFailed", "bring that host back, or free one in the same domain"),
  RESERVING("Reserving"),
  RELEASING("Releasing"),
  RELEASE_REFUSED(
      "ReleaseRefused",
      "have the API server take that pod's release: the message names what refuses it"),
  SHARED_GPU_LIMIT(
      "SharedGPULimit", "raise sharedGPUs in that budget, or end all its shares on one GPU"),
  WRITE_FAILED("WriteFailed"),
  DEVICE_CLAIM_MISSING("DeviceClaimMissing", "create that object, or name one that exists"),
  SELECTOR_ERROR(
      "SelectorError",
      "correct the selector, or have it test with `in` for an attribute that a device may lack"),
  DEVICE_UNSUPPORTED(
      "DeviceUnsupported",
      "ask for the devices in another way, or run the pod in a namespace that is exempt"),
  DEVICES_PENDING("DevicesPending", "none is needed: it is tried again when that is done"),
  PREEMPTING("Preempting", "none is needed: it starts when the pods in its way have ended"),
  NO_GUARANTEE(
      "NoGuarantee",
      "raise the guarantee of its budget, or end some of the namespace's claims and pods that cannot be preempted"),
  SCALING_UP(
      "ScalingUp",
      "wait for the autoscaler; if no node comes, the Events of the placeholder say why"),
  SCALE_UP_PAUSED(
      "ScaleUpPaused",
      "give the autoscaler a pool whose nodes suit it, with room for enough of them"),
  ALLOWANCE_SPENT(
      "AllowanceSpent",
      "raise the allowance or the guarantee of that budget, or wait for the next period");

  private final String label;
  private final @Nullable String remedy;

  Reason(String label) {
    this(label, null);
  }

  /** With the remedy that {@code why} gives, for a reason that needs no search. */
  Reason(String label, @Nullable String remedy) {
    this.label = label;
    this.remedy = remedy;
  }

  public static Optional<String> remedyFor(WaitingCondition condition) {
    return Stream.of(values())
        .filter(each -> each.isOf(condition))
        .findAny()
        .map(each -> each.remedy);
  }

  public String label() {
    return label;
  }

  public WaitingCondition because(String message) {
    return new WaitingCondition(label, message);
  }

  public static WaitingCondition writeFailed(String cause) {
    return WRITE_FAILED.because(cause + "; Berth will try again");
  }

  public boolean isOf(@Nullable WaitingCondition condition) {
    return condition != null && condition.reason().equals(label);
  }
}
