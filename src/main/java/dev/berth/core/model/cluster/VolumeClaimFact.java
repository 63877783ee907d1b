package dev.berth.core.model.cluster;

import dev.berth.core.model.Fact;
import dev.berth.core.model.Key;
import org.jspecify.annotations.Nullable;

/**
 * A PersistentVolumeClaim.
 *
 * @param volume the volume that it has or asks for by name
 * @param selectedNode the node for which a volume is being made
 */
public record VolumeClaimFact(
    String uid,
    Key key,
    @Nullable String volume,
    boolean bound,
    String storageClass,
    long bytes,
    @Nullable String selectedNode,
    boolean terminating)
    implements Fact {}
