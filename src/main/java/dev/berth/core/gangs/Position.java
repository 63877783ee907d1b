package dev.berth.core.gangs;

/** One slot of a gang, by its set and its rank. */
public record Position(String set, int rank) {}
