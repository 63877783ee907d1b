package dev.berth.core.model.storage;

import dev.berth.core.model.Fact;
import java.util.Map;

/** A CSINode: by driver, how many volumes can be attached to one node. */
public record CsiNodeFact(String uid, String node, Map<String, Integer> limits) implements Fact {}
