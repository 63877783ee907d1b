package dev.berth.core.model.cluster;

import dev.berth.core.model.Fact;
import java.util.List;

/**
 * A PersistentVolume.
 *
 * @param reach the nodes that can mount it
 * @param available whether no claim has it yet
 */
public record VolumeFact(
    String uid,
    String name,
    List<NodeTerm> reach,
    String storageClass,
    long bytes,
    boolean available)
    implements Fact {}
