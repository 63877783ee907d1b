package dev.berth.core.fairness;

import java.time.Duration;

/**
 * The settings under {@code fairness}.
 *
 * @param turn zero for no turns
 */
public record FairnessConfig(
    Duration minRunTime,
    Duration maxGrace,
    Duration halfLife,
    Duration recordEvery,
    Duration turn) {}
