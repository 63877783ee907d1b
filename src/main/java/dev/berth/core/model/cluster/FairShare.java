package dev.berth.core.model.cluster;

import java.util.Map;

/**
 * A budget's part in fair sharing, as the admin wrote it, readable or not.
 *
 * @param guarantee GPUs by pool
 */
public record FairShare(Map<String, String> guarantee, String weight) {}
