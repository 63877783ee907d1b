package dev.berth.core.model.storage;

import dev.berth.core.model.Fact;

/**
 * A CSIDriver. One that reports capacity makes volumes only where it has said that there is room.
 */
public record CsiDriverFact(String uid, String name, boolean reportsCapacity) implements Fact {}
