package dev.berth.core.model.cluster;

import dev.berth.core.model.Requirement;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** One alternative of a required node affinity. An empty term matches no node. */
public record NodeTerm(List<Requirement> labels, List<Requirement> fields) {
  private static final String NAME_FIELD = "metadata.name";

  /** Whether a node matches one of the terms. No terms at all means no restriction. */
  public static boolean anyMatch(List<NodeTerm> terms, NodeFact node) {
    for (NodeTerm term : terms) {
      if (term.matches(node)) {
        return true;
      }
    }
    return terms.isEmpty();
  }

  /**
   * The terms narrowed to one node, in the only way that the API server lets a gated pod's affinity
   * change: by appending to each term that is not empty.
   */
  public static List<NodeTerm> pinned(List<NodeTerm> terms, String node) {
    Requirement pin = Requirement.equal(NAME_FIELD, node);
    if (terms.isEmpty()) {
      return List.of(new NodeTerm(List.of(), List.of(pin)));
    }
    // One copy may be the user's. More come from releases that another webhook kept gated.
    return terms.stream()
        .map(
            term ->
                term.isEmpty() || Collections.frequency(term.fields, pin) > 1
                    ? term
                    : term.and(pin))
        .toList();
  }

  /** The terms as they were before they were pinned to this node. */
  public static List<NodeTerm> unpinned(List<NodeTerm> terms, String node) {
    if (terms.equals(pinned(List.of(), node))) {
      return List.of();
    }
    List<NodeTerm> before = new ArrayList<>();
    for (NodeTerm term : terms) {
      List<Requirement> fields = new ArrayList<>(term.fields);
      fields.remove(Requirement.equal(NAME_FIELD, node));
      before.add(new NodeTerm(term.labels, List.copyOf(fields)));
    }
    return List.copyOf(before);
  }

  private NodeTerm and(Requirement field) {
    return new NodeTerm(labels, Stream.concat(fields.stream(), Stream.of(field)).toList());
  }

  /** The term for the nodes that match both. */
  public NodeTerm and(NodeTerm other) {
    return isEmpty() || other.isEmpty()
        ? new NodeTerm(List.of(), List.of())
        : new NodeTerm(
            Stream.concat(labels.stream(), other.labels.stream()).distinct().toList(),
            Stream.concat(fields.stream(), other.fields.stream()).distinct().toList());
  }

  public boolean isEmpty() {
    return labels.isEmpty() && fields.isEmpty();
  }

  public boolean matches(NodeFact node) {
    return !isEmpty()
        && Requirement.allMatch(labels, node.labels())
        && (fields.isEmpty() || Requirement.allMatch(fields, Map.of(NAME_FIELD, node.name())));
  }
}
