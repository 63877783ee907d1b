package dev.berth.core.placement;

import dev.berth.core.facts.Change;
import dev.berth.core.facts.ClusterPolicyFact;
import dev.berth.core.facts.DeviceInjection;
import java.util.HashMap;
import java.util.Map;

/** What NVIDIA's GPU Operator is set to do, if it is installed. */
final class GpuOperator {
  private final Map<String, ClusterPolicyFact> policies = new HashMap<>();
  private DeviceInjection injection = DeviceInjection.NONE;

  void apply(Change change, ClusterPolicyFact policy) {
    change.applyTo(policies, policy.uid(), policy);
    injection =
        policies.values().stream()
            .min(ClusterPolicyFact.OLDEST_FIRST)
            .map(ClusterPolicyFact::injection)
            .orElse(DeviceInjection.NONE);
  }

  DeviceInjection injection() {
    return injection;
  }
}
