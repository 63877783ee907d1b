package dev.berth.core.claims;

import dev.berth.core.filter.Cluster;
import dev.berth.core.ledger.ClassAccount;
import dev.berth.core.ledger.Quota;
import dev.berth.core.model.Blocker;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Ref;
import dev.berth.core.model.cluster.ClassSpec;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What the webhook needs to know from the ledger.
 *
 * @param budgeted whether the namespace has a budget
 * @param permitted the host devices that KubeVirt allows, or null for any
 * @param largestNode by resource of the classes asked about, the most that any node has or may come
 *     to have
 * @param warning why a claim of the first of those classes would wait
 */
public record AdmissionView(
    Set<String> gpuResources,
    boolean budgeted,
    boolean entitled,
    @Nullable Set<String> permitted,
    Map<String, Long> largestNode,
    @Nullable String warning,
    boolean kueueInstalled) {

  /** A question about a namespace, and about ordering {@code count} GPUs if that is above zero. */
  public record Inquiry(String namespace, List<ClassSpec> classes, int count) {
    public static Inquiry about(String namespace) {
      return new Inquiry(namespace, List.of(), 0);
    }
  }

  public static AdmissionView of(
      Inquiry inquiry,
      Cluster cluster,
      @Nullable Set<String> permitted,
      boolean kueueInstalled,
      boolean autoscales) {
    Quota quota = cluster.quota(inquiry.namespace());
    Map<String, Long> largest = new HashMap<>();
    if (inquiry.count() == 0) {
      for (ClassSpec gpuClass : inquiry.classes()) {
        largest.put(gpuClass.resource(), autoscales ? Long.MAX_VALUE : 0);
        cluster
            .nodes()
            .forEach(
                node ->
                    largest.merge(
                        gpuClass.resource(),
                        node.node().allocatable().get(gpuClass.resource()),
                        Math::max));
      }
    }
    String warning =
        inquiry.count() == 0
            ? null
            : warning(quota, inquiry.classes().get(0), inquiry.count(), cluster);
    return new AdmissionView(
        cluster.pricing().gatedResources(),
        !quota.chain().isEmpty(),
        quota.chain().entitled(),
        permitted,
        Map.copyOf(largest),
        warning,
        kueueInstalled);
  }

  private static @Nullable String warning(
      Quota quota, ClassSpec gpuClass, int count, Cluster cluster) {
    Holder claim = Holder.of(new Ref(ObjectKind.CLAIM, "", new Key(quota.chain().namespace(), "")));
    Blocker refusal =
        quota
            .with(cluster.fairness().checkFor(claim), Quota.Offset.NONE)
            .checkClaim(gpuClass, count, List.of());
    if (refusal != null) {
      long left = quota.remaining(gpuClass).orElse(0);
      return refusal.condition().message()
          + (left > 0 && left < count ? "; there is budget for " + left : "");
    }
    ClassAccount account = cluster.classes().account(gpuClass.name());
    return account == null || count <= account.maxFreePerNode()
        ? null
        : "class %s has %d GPUs free, and at most %d on one node"
            .formatted(gpuClass.name(), account.free(), account.maxFreePerNode());
  }
}
