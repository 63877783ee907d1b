package dev.berth.bus;

import dev.berth.core.model.Change;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Changes for placement.
 *
 * @param restart set if they are the whole cluster, and placement is to start over from them
 */
public record Batch(List<Change> changes, @Nullable Duty restart) {}
