package dev.berth.core.facts;

/** Why something waits, as its {@code Waiting} condition says it. */
public record WaitingCondition(String reason, String message) {}
