package dev.berth.core.model.claim;

import java.time.Instant;

/** A node on which the scheduler refused a claim's user, and until when it is avoided. */
public record Rejection(String node, String reason, Instant until) {}
