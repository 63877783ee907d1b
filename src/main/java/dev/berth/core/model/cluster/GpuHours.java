package dev.berth.core.model.cluster;

import java.time.Instant;

/**
 * What a budget and those below it had used at one time, in GPU-hours.
 *
 * @param thisPeriod since the start of the period that {@code at} is in
 * @param recent all past use, halved for each half-life that has passed since
 */
public record GpuHours(double thisPeriod, double recent, Instant at) {}
