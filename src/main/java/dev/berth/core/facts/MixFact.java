package dev.berth.core.facts;

/** The ConfigMap in which the mix is kept. */
public record MixFact(String uid, Mix mix) implements Fact {}
