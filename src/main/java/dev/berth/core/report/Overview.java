package dev.berth.core.report;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Who holds what, and what waits. Amounts are in GPUs unless they say otherwise.
 *
 * @param waiting in the order in which it is served
 */
public record Overview(
    List<String> levels,
    List<Pool> classes,
    List<Budget> budgets,
    List<Wait> waiting,
    List<Machine> nodes,
    List<Claim> claims,
    List<Gang> gangs,
    List<Group> groups,
    List<Eviction> evictions) {
  /**
   * The GPUs of one class, or of one resource on the nodes of no class.
   *
   * @param free unused GPUs on nodes that are ready and not cordoned
   * @param fragmented what is idle on shared GPUs
   * @param claimable the units that its GPUClass shows as free, which leaves out the nodes whose
   *     taints the class does not tolerate
   */
  public record Pool(
      String name,
      String resource,
      int nodes,
      double capacity,
      double used,
      double free,
      double fragmented,
      @Nullable Long claimable) {}

  /**
   * One budget. Each comes after its parent.
   *
   * @param gpuHours in this period, as last recorded
   * @param allowance the most of those, if there is a most
   * @param overcommitted why it may not get all of its guarantee
   */
  public record Budget(
      String name,
      @Nullable String parent,
      int depth,
      @Nullable String problem,
      List<Limit> limits,
      List<Share> shares,
      double gpuHours,
      @Nullable Double allowance,
      @Nullable String overcommitted) {}

  /**
   * What a budget is sure of in one pool, what it may have there now, and what it runs in each
   * tier.
   */
  public record Share(
      String pool, double guarantee, double share, double guaranteed, double fair, double spare) {}

  /**
   * One key of a budget.
   *
   * @param left what can still be had, under the budgets above and under {@code total} too
   * @param leftUnder the budget that leaves that little
   */
  public record Limit(String key, double used, double limit, double left, String leftUnder) {}

  /** A pod, a claim or a gang. A gang stands for its pods. */
  public record Wait(
      String kind,
      String namespace,
      String name,
      int priority,
      String created,
      String reason,
      String message,
      String tier) {}

  /**
   * A node with GPUs.
   *
   * @param path its value at each topology level above the hostname; empty where it has none
   * @param state Ready, NotReady, Cordoned or Tainted
   * @param gpus the healthy ones
   * @param keptFor the waiter for which its freed GPUs are kept; else empty
   */
  public record Machine(
      String name,
      List<String> path,
      String state,
      String className,
      long gpus,
      long unhealthyGpus,
      String keptFor,
      List<Use> uses) {}

  /** One GPUClaim. */
  public record Claim(
      String namespace,
      String name,
      String className,
      int count,
      String phase,
      String node,
      String user,
      String reason,
      String message,
      String idleSince) {}

  /** One GPUGang. */
  public record Gang(
      String namespace,
      String name,
      String owner,
      String phase,
      int size,
      String domain,
      String reason,
      String message,
      List<Rank> ranks) {}

  /** One slot. Its pod is empty while it is vacant. */
  public record Rank(
      String set, int rank, String node, List<String> path, String pod, boolean done) {}

  /**
   * One shared GPU.
   *
   * @param state Reserving, Open, Closed or Lost
   */
  public record Group(
      String id, String node, String state, String gpu, double used, List<String> sharers) {}
}
