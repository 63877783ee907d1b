package dev.berth.core.model.storage;

import dev.berth.core.model.Fact;
import dev.berth.core.model.Key;
import dev.berth.core.model.Owner;
import dev.berth.core.model.Selector;
import dev.berth.core.model.cluster.NodeFact;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A PersistentVolumeClaim.
 *
 * @param volume the volume that it has or asks for by name
 * @param selectedNode the node for which a volume is being made
 * @param controller the pod that it was made for, if it is an ephemeral volume
 */
public record VolumeClaimFact(
    String uid,
    Key key,
    VolumeShape shape,
    Selector selector,
    @Nullable String volume,
    boolean bound,
    @Nullable String selectedNode,
    boolean terminating,
    @Nullable Owner controller)
    implements Fact {
  public boolean forOnePod() {
    return shape.accessModes().contains("ReadWriteOncePod");
  }

  /** The claim that this template would make. */
  public VolumeClaimFact named(Key other, String storageClass) {
    return new VolumeClaimFact(
        "planned/" + other,
        other,
        shape.in(storageClass),
        selector,
        null,
        false,
        null,
        false,
        null);
  }

  /**
   * The volume that the scheduler would bind it to on a node: the one that is kept for it, or else
   * the smallest that will do.
   */
  public Optional<VolumeFact> choose(Stream<VolumeFact> volumes, NodeFact node) {
    List<VolumeFact> usable = volumes.filter(each -> each.shape().holds(shape)).toList();
    Optional<VolumeFact> own = usable.stream().filter(each -> each.isFor(this)).findFirst();
    return own.isPresent()
        ? own.filter(each -> each.reaches(node))
        : usable.stream()
            .filter(
                each ->
                    each.available()
                        && selector.matches(each.labels())
                        && each.reaches(node)
                        && each.shape().accessModes().containsAll(shape.accessModes()))
            .min(
                Comparator.comparingLong((VolumeFact each) -> each.shape().bytes())
                    .thenComparing(VolumeFact::name));
  }
}
