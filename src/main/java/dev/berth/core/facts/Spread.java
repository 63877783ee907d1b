package dev.berth.core.facts;

/** A topology spread constraint that must hold. */
public record Spread(
    Selector pods,
    String topologyKey,
    int maxSkew,
    int minDomains,
    boolean honoursAffinity,
    boolean honoursTaints) {}
