package dev.berth.core.model.gang;

import org.jspecify.annotations.Nullable;

/**
 * The labels that give a pod's place in its set.
 *
 * @param jobLabel the label that says which of several jobs it belongs to, if there are several
 * @param jobs how many jobs there are; zero if that is not known
 */
public record Indexing(String indexLabel, @Nullable String jobLabel, int jobs) {}
