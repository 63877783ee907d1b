package dev.berth.core.facts;

import java.util.List;
import java.util.Map;

/** A node. */
public record NodeFact(
    String uid,
    String name,
    Map<String, String> labels,
    List<Taint> taints,
    Resources allocatable,
    boolean ready,
    boolean cordoned)
    implements Fact {

  /** Whether something changed that could make the node accept what it refused before. */
  public boolean differsInHealth(NodeFact other) {
    return ready != other.ready
        || !taints.equals(other.taints)
        || !allocatable.equals(other.allocatable);
  }
}
