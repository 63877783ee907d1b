package dev.berth.core.facts;

/** The ConfigMap in which the mix is kept. */
public record HistogramFact(String uid, DemandHistogram histogram) implements Fact {}
