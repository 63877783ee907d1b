package dev.berth.core.model.cluster;

import dev.berth.core.model.Fact;
import java.util.Map;

/** A namespace, whose labels pod affinity can select. */
public record NamespaceFact(String uid, String name, Map<String, String> labels) implements Fact {}
