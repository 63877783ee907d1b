package dev.berth.core.filter;

import dev.berth.core.ledger.Changes;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.model.Change;
import dev.berth.core.model.Selector;
import dev.berth.core.model.Sums;
import dev.berth.core.model.cluster.NamespaceFact;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.pod.NodeRules;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.pod.PodRules;
import dev.berth.core.model.pod.PodTerm;
import dev.berth.core.model.pod.Spread;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Where pods are, for the rules that pods have about each other. Like pods are counted as one. */
public final class Neighbours {
  /** A pod on a node, or on its way there. */
  public record Resident(
      String node,
      String namespace,
      Map<String, String> labels,
      boolean terminating,
      List<PodTerm> antiAffinity) {

    public static Resident of(PodFact pod, String node) {
      return new Resident(
          node,
          pod.ref().namespace(),
          pod.labels(),
          pod.terminating(),
          pod.demand().podRules().antiAffinity());
    }
  }

  private record Kind(Map<String, String> labels, boolean terminating) {}

  /** A pod that came or went, at a time on the change counter. */
  private record Move(long at, Resident resident) {}

  private static final int MAX_MOVES = 256;

  /** The latest, newest first. What happened up to {@link #forgottenAt} is not known. */
  private final Deque<Move> moves = new ArrayDeque<>();

  private long forgottenAt;
  private long allChangedAt;

  private final Changes changes;
  private final Map<String, Resident> residents = new HashMap<>();
  private final Map<String, NamespaceFact> namespaces = new HashMap<>();

  /** Namespace, then kind of pod, then node, to a count. */
  private final Map<String, Map<Kind, Map<String, Long>>> kinds = new HashMap<>();

  /** Each anti-affinity that some pod has, then node, to a count. */
  private final Map<PodTerm, Map<String, Long>> antiAffinities = new HashMap<>();

  Neighbours(Changes changes) {
    this.changes = changes;
  }

  public @Nullable Resident get(String uid) {
    return residents.get(uid);
  }

  /** Sets where a pod is; null for nowhere. */
  public void put(String uid, @Nullable Resident resident) {
    Resident before = resident == null ? residents.remove(uid) : residents.put(uid, resident);
    if (Objects.equals(before, resident)) {
      return;
    }
    if (resident != null) {
      add(resident, 1);
      resident.labels().values().forEach(changes::touched);
    }
    if (before != null) {
      add(before, -1);
    }
    changes.changed(Changes.Topic.NEIGHBOURS);
    if (!changes.simulating()) {
      Stream.of(before, resident)
          .filter(Objects::nonNull)
          .forEach(each -> moves.push(new Move(changes.now(), each)));
      while (moves.size() > MAX_MOVES) {
        forgottenAt = Math.max(forgottenAt, moves.removeLast().at());
      }
    }
  }

  /** Notes a change that may matter to any pod's rules, such as one to a node's labels. */
  void allChanged() {
    changes.changed(Changes.Topic.NEIGHBOURS);
    forgottenAt = changes.now();
    allChangedAt = forgottenAt;
  }

  /** Grows with each such change. */
  public long revisionOfAll() {
    return allChangedAt;
  }

  /**
   * Whether anything has changed since a time that a pod's rules are about, or whose rules are
   * about the pod.
   */
  public boolean concernSince(PodFact pod, long stamp) {
    if (forgottenAt > stamp) {
      return true;
    }
    for (Move move : moves) {
      if (move.at() <= stamp) {
        return false;
      }
      if (concerns(pod, move.resident())) {
        return true;
      }
    }
    return false;
  }

  private boolean concerns(PodFact pod, Resident other) {
    PodRules rules = pod.demand().podRules();
    for (List<PodTerm> terms : List.of(rules.affinity(), rules.antiAffinity())) {
      for (PodTerm term : terms) {
        if (matches(term, other.namespace(), other.labels())) {
          return true;
        }
      }
    }
    for (Spread spread : rules.spread()) {
      if (spread.pods().matches(other.labels())) {
        return true;
      }
    }
    return !other.antiAffinity().isEmpty()
        && other.antiAffinity().stream()
            .anyMatch(term -> matches(term, pod.ref().namespace(), pod.labels()));
  }

  /** Whether a pod requires to be near pods of which there is none, and is not one itself. */
  public boolean lacksCompany(PodFact pod) {
    List<PodTerm> terms = pod.demand().podRules().affinity();
    return !terms.stream().allMatch(term -> matches(term, pod.ref().namespace(), pod.labels()))
        && nodesMatching(terms).isEmpty();
  }

  void apply(Change change, NamespaceFact namespace) {
    change.applyTo(namespaces, namespace.name(), namespace);
    allChanged();
  }

  public boolean matches(PodTerm term, String namespace, Map<String, String> labels) {
    return covers(term, namespace) && term.pods().matches(labels);
  }

  /** The topology keys of the anti-affinities that a pod has to pods like itself. */
  public List<String> keysApartFromItself(PodFact pod) {
    return pod.demand().podRules().antiAffinity().stream()
        .filter(term -> matches(term, pod.ref().namespace(), pod.labels()))
        .map(PodTerm::topologyKey)
        .toList();
  }

  /** The nodes that have a pod which matches all the terms. */
  Set<String> nodesMatching(List<PodTerm> terms) {
    Set<String> nodes = new HashSet<>();
    kinds.forEach(
        (namespace, present) -> {
          if (terms.stream().allMatch(term -> covers(term, namespace))) {
            present.forEach(
                (kind, counts) -> {
                  if (terms.stream().allMatch(term -> term.pods().matches(kind.labels()))) {
                    nodes.addAll(counts.keySet());
                  }
                });
          }
        });
    return nodes;
  }

  /** Per node, how many pods match a term. */
  public Map<String, Long> count(PodTerm term) {
    Map<String, Long> total = new HashMap<>();
    for (Map.Entry<String, Map<Kind, Map<String, Long>>> namespace : kinds.entrySet()) {
      if (covers(term, namespace.getKey())) {
        namespace.getValue().entrySet().stream()
            .filter(kind -> term.pods().matches(kind.getKey().labels()))
            .forEach(
                kind -> kind.getValue().forEach((node, count) -> Sums.add(total, node, count)));
      }
    }
    return total;
  }

  public boolean hasNamespace(String name) {
    return namespaces.containsKey(name);
  }

  /**
   * By the value of its key, the pods that a spread constraint counts, of all the nodes that it
   * counts on.
   */
  public Map<String, Long> countPerDomain(
      Spread spread, List<Spread> all, PodFact pod, Collection<NodeState> nodes) {
    Map<String, Long> perNode = new HashMap<>();
    // The scheduler counts no pods for an empty selector, and none that are leaving.
    if (!spread.pods().equals(Selector.ALL)) {
      kinds.getOrDefault(pod.ref().namespace(), Map.of()).entrySet().stream()
          .filter(
              kind -> !kind.getKey().terminating() && spread.pods().matches(kind.getKey().labels()))
          .forEach(
              kind -> kind.getValue().forEach((node, count) -> Sums.add(perNode, node, count)));
    }
    NodeRules rules = pod.demand().nodeRules();
    Map<String, Long> perDomain = new HashMap<>();
    for (NodeState state : nodes) {
      NodeFact node = state.node();
      if (all.stream().allMatch(each -> node.labels().containsKey(each.topologyKey()))
          && (!spread.honoursAffinity() || rules.selects(node))
          && (!spread.honoursTaints() || rules.tolerates(node))) {
        perDomain.merge(
            node.labels().get(spread.topologyKey()),
            perNode.getOrDefault(node.name(), 0L),
            Long::sum);
      }
    }
    return perDomain;
  }

  /** Whether a pod has the same rules about other pods as a sample, and is the same to theirs. */
  public boolean isLike(PodFact pod, PodFact sample) {
    PodRules own = pod.demand().podRules();
    PodRules rules = sample.demand().podRules();
    String namespace = sample.ref().namespace();
    return own.affinity().equals(rules.affinity())
        && own.antiAffinity().equals(rules.antiAffinity())
        && Stream.concat(antiAffinities.keySet().stream(), own.antiAffinity().stream())
            .allMatch(
                term ->
                    matches(term, namespace, pod.labels())
                        == matches(term, namespace, sample.labels()));
  }

  /** Reports each anti-affinity of other pods that is about this pod, with their nodes. */
  void forEachAntiAffinityTo(PodFact pod, BiConsumer<PodTerm, Set<String>> action) {
    antiAffinities.forEach(
        (term, counts) -> {
          if (matches(term, pod.ref().namespace(), pod.labels())) {
            action.accept(term, counts.keySet());
          }
        });
  }

  private boolean covers(PodTerm term, String namespace) {
    NamespaceFact fact = namespaces.get(namespace);
    return term.namespaces().contains(namespace)
        || term.namespaceSelector().matches(fact == null ? Map.of() : fact.labels());
  }

  private void add(Resident resident, int sign) {
    Map<Kind, Map<String, Long>> present =
        kinds.computeIfAbsent(resident.namespace(), unused -> new HashMap<>());
    Sums.add(present, new Kind(resident.labels(), resident.terminating()), resident.node(), sign);
    if (present.isEmpty()) {
      kinds.remove(resident.namespace());
    }
    resident.antiAffinity().forEach(term -> Sums.add(antiAffinities, term, resident.node(), sign));
  }
}
