package dev.berth.core.facts;

import java.time.Duration;
import java.time.Instant;

/**
 * A Lease.
 *
 * @param holder empty if it has been given up
 * @param term how often it has changed hands
 */
public record LeaseFact(
    String uid,
    Key key,
    String version,
    String holder,
    Duration duration,
    Instant renewed,
    int term)
    implements Fact {}
