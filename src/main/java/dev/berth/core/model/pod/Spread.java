package dev.berth.core.model.pod;

import dev.berth.core.model.Selector;

/** A topology spread constraint. */
public record Spread(
    Selector pods,
    String topologyKey,
    int maxSkew,
    int minDomains,
    boolean honoursAffinity,
    boolean honoursTaints) {}
