package dev.berth.core.model.cluster;

import dev.berth.core.model.Fact;

/** The ConfigMap in which the histogram is kept. */
public record HistogramFact(String uid, DemandHistogram histogram) implements Fact {}
