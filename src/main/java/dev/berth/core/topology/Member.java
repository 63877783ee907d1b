package dev.berth.core.topology;

import dev.berth.core.model.Ref;
import java.util.Map;

/**
 * An unfinished pod of a set.
 *
 * @param selector its node selector, with what it is being given if it is being released
 * @param released whether it has its domain, or is being given one
 * @param ready whether it may be released now
 */
public record Member(
    Ref pod,
    Map<String, String> labels,
    Map<String, String> selector,
    boolean released,
    boolean ready) {}
