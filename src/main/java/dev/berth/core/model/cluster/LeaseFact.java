package dev.berth.core.model.cluster;

import dev.berth.core.model.Fact;
import dev.berth.core.model.Key;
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
