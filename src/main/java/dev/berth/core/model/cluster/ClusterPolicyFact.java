package dev.berth.core.model.cluster;

import dev.berth.core.model.Fact;
import java.time.Instant;
import java.util.Comparator;

/** The configuration of NVIDIA's GPU Operator. */
public record ClusterPolicyFact(String uid, Instant created, DeviceInjection injection)
    implements Fact {
  /** The Operator acts on one ClusterPolicy, and ignores those that come later. */
  public static final Comparator<ClusterPolicyFact> OLDEST_FIRST =
      Comparator.comparing(ClusterPolicyFact::created).thenComparing(ClusterPolicyFact::uid);
}
