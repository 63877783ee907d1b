package dev.berth.core.model.storage;

import dev.berth.core.model.Fact;
import dev.berth.core.model.Selector;

/** A CSIStorageCapacity: the largest volume of a class that can be made for some nodes. */
public record StorageCapacityFact(String uid, String storageClass, Selector nodes, long bytes)
    implements Fact {}
