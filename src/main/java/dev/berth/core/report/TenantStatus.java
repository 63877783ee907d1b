package dev.berth.core.report;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One namespace, as anybody who may view it sees it.
 *
 * @param quota null if it has no GPUQuota
 * @param waiting its own waiters
 */
public record TenantStatus(
    String namespace,
    @Nullable TenantView quota,
    List<Waiter> waiting,
    List<Overview.Claim> claims,
    List<Catalogued> classes) {
  /**
   * A waiter, with its message.
   *
   * @param position null if its GPUQuota does not list it
   * @param expectedStart empty if it is not known
   */
  public record Waiter(
      String kind,
      String name,
      String created,
      @Nullable Integer position,
      String expectedStart,
      String tier,
      String reason,
      String message) {}

  /** What a GPUClass shows to everybody. */
  public record Catalogued(String name, long free, long maxFreePerNode) {}
}
