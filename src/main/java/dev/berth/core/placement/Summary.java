package dev.berth.core.placement;

import java.util.Map;

/** Placement's state in numbers, for gauges. */
public record Summary(Map<String, Long> waitingByReason, int attemptsInFlight) {}
