package dev.berth.core.model.cluster;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What a GPUBudget allows a namespace and those below it.
 *
 * @param limits as the admin wrote them, readable or not
 * @param surge what rollouts may use above each limit, likewise
 */
public record BudgetSpec(
    String name,
    @Nullable String parent,
    Map<String, String> limits,
    boolean vgpu,
    String surge,
    @Nullable FairShare fairShare,
    @Nullable Allowance allowance) {
  public BudgetSpec(
      String name, @Nullable String parent, Map<String, String> limits, boolean vgpu) {
    this(name, parent, limits, vgpu, "0", null, null);
  }
}
