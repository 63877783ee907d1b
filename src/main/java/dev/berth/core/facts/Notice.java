package dev.berth.core.facts;

/** Why something waits, as its {@code Waiting} condition says it. */
public record Notice(String reason, String message) {}
