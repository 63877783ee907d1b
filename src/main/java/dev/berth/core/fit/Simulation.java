package dev.berth.core.fit;

import dev.berth.core.facts.Demand;
import dev.berth.core.facts.PodFact;
import dev.berth.core.ledger.Usage;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;

/**
 * Tries holdings out on the cluster. Nobody is woken by them, and closing takes all of them back.
 */
public final class Simulation implements AutoCloseable {
  private final Cluster cluster;
  private final Deque<Runnable> undo = new ArrayDeque<>();

  public Simulation(Cluster cluster) {
    this.cluster = cluster;
    cluster.changes().setQuiet(true);
  }

  /** Takes what a pod with this demand would from a node. */
  public void hold(Demand demand, String node, List<String> groups) {
    String holder = "trial/" + mark();
    cluster.ledger().hold(holder, Usage.ahead(demand, node, groups, "", List.of()));
    undo.push(() -> cluster.ledger().hold(holder, null));
  }

  /** Puts a pod on a node, for the rules that pods have about each other. */
  public void reside(PodFact pod, String node) {
    String uid = "trial/" + mark();
    cluster.neighbours().put(uid, Neighbours.Resident.of(pod, node));
    undo.push(() -> cluster.neighbours().put(uid, null));
  }

  /** Sets aside what a holder holds. */
  public void lift(String holder) {
    Usage before = cluster.ledger().usage(holder);
    cluster.ledger().hold(holder, null);
    undo.push(() -> cluster.ledger().hold(holder, before));
  }

  /** Takes a pod out of the rules that pods have about each other. */
  public void ignore(String pod) {
    Neighbours.Resident before = cluster.neighbours().get(pod);
    cluster.neighbours().put(pod, null);
    undo.push(() -> cluster.neighbours().put(pod, before));
  }

  /** The present state, to go back to. */
  public int mark() {
    return undo.size();
  }

  public void backTo(int mark) {
    while (undo.size() > mark) {
      undo.pop().run();
    }
  }

  @Override
  public void close() {
    backTo(0);
    cluster.changes().setQuiet(false);
  }
}
