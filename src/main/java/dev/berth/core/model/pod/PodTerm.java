package dev.berth.core.model.pod;

import dev.berth.core.model.Selector;
import java.util.Set;

/** The pods that a required affinity or anti-affinity is about, and how near counts as near. */
public record PodTerm(
    Selector pods, Set<String> namespaces, Selector namespaceSelector, String topologyKey) {}
