package dev.berth.core.model;

/** Why something waits, as its {@code Waiting} condition says it. */
public record WaitingCondition(String reason, String message) implements Blocker {
  /** For output that has an empty reason and message where nothing waits. */
  public static final WaitingCondition NONE = new WaitingCondition("", "");

  /** The same reason, in other words. */
  public WaitingCondition saying(String otherMessage) {
    return new WaitingCondition(reason, otherMessage);
  }

  @Override
  public WaitingCondition condition() {
    return this;
  }
}
