package dev.berth.core.model;

import org.jspecify.annotations.Nullable;

/** The reasons of a {@code Waiting} condition. They are public names. */
public enum Reason {
  CLASS_NOT_FOUND("ClassNotFound"),
  CLASS_DELETED("ClassDeleted"),
  BUDGETS_UNAVAILABLE("BudgetsUnavailable"),
  NOT_ENTITLED("NotEntitled"),
  RAW_KEY("RawKey"),
  BUDGET("Budget"),
  CAPACITY("Capacity"),
  CORDONED("Cordoned"),
  CLAIM_MISSING("ClaimMissing"),
  CLAIM_IN_USE("ClaimInUse"),
  NAME_TAKEN("NameTaken"),
  WAITING_FOR_POD("WaitingForPod"),
  VMI_NOT_FOUND("VMINotFound"),
  NODE_AFFINITY("NodeAffinity"),
  NODE_REJECTED("NodeRejected"),
  VOLUME_NOT_READY("VolumeNotReady"),
  OTHER_GATES("OtherGates"),
  INVALID_REQUEST("InvalidRequest"),
  HELD_FOR_OTHER("HeldForOther"),
  INVALID_GANG("InvalidGang"),
  GANG_INCOMPLETE("GangIncomplete"),
  GANG_CHANGED("GangChanged"),
  OWNER_NOT_READY("OwnerNotReady"),
  SLOT_IN_USE("SlotInUse"),
  HOST_FAILED("HostFailed"),
  RESERVING("Reserving"),
  RELEASING("Releasing"),
  RELEASE_REFUSED("ReleaseRefused"),
  SHARED_GPU_LIMIT("SharedGPULimit"),
  WRITE_FAILED("WriteFailed");

  private final String label;

  Reason(String label) {
    this.label = label;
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
