package dev.berth.core.dra;

/** Why a node's DRA devices will not do for a pod. */
public record Refusal(Cause cause, String detail) {
  /** The causes. */
  public enum Cause {
    /** Berth cannot compile a selector. */
    UNSUPPORTED,
    /** The scheduler gives up on a node where a selector fails on any device. */
    SELECTOR_ERROR,
    /** A selector has yet to be run on the node's devices. */
    UNEVALUATED,
    /** No DeviceClass provides an extended resource there. */
    NOT_PROVIDED,
    NO_MATCH,
    IN_USE,
    /** The scheduler could give the pod a device that a promise depends on, or the reverse. */
    PROMISED,
    /** The same, where all such promises are about to be allocated. */
    STARTING,
    OTHER_CLASS,
    OUTSIDE_CLAIM,
    OFFERED_TWICE
  }

  static Refusal of(Cause cause) {
    return new Refusal(cause, "");
  }
}
