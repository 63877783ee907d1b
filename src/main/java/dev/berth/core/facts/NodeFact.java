package dev.berth.core.facts;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A node.
 *
 * @param notReadySince null while it is ready
 */
public record NodeFact(
    String uid,
    String name,
    Map<String, String> labels,
    List<Taint> taints,
    Resources allocatable,
    @Nullable Instant notReadySince,
    boolean cordoned)
    implements Fact {

  public boolean ready() {
    return notReadySince == null;
  }

  /** Whether something changed that could make the node accept what it refused before. */
  public boolean differsInHealth(NodeFact other) {
    return ready() != other.ready()
        || !taints.equals(other.taints)
        || !allocatable.equals(other.allocatable);
  }
}
