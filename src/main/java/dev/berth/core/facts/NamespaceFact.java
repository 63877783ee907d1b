package dev.berth.core.facts;

import java.util.Map;

/** A namespace, whose labels pod affinity can select. */
public record NamespaceFact(String uid, String name, Map<String, String> labels) implements Fact {}
