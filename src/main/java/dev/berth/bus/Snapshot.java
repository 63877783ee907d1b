package dev.berth.bus;

import dev.berth.core.facts.Fact;
import java.util.List;

/**
 * Every fact that intake has.
 *
 * @param revision grows with each change to them
 */
public record Snapshot(long revision, List<Fact> facts) {}
