package dev.berth.core.pods;

import dev.berth.core.dra.Published;
import dev.berth.core.filter.Cluster;
import dev.berth.core.ledger.DeviceUse;
import dev.berth.core.ledger.Ledger;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.SharedGpu;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Change;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Ref;
import dev.berth.core.model.Resources;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.cluster.ClusterPolicyFact;
import dev.berth.core.model.cluster.DeviceInjection;
import dev.berth.core.planning.SchedulerConfig;
import dev.berth.core.queue.Timers;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The reservation pods of shared GPUs, as far as the scheduler follows them. */
public final class Reservations {
  private final SchedulerConfig config;
  private final Ledger ledger;
  private final Rosters rosters;
  private final BackoffTimers backoff;
  private final Map<String, ClusterPolicyFact> clusterPolicies = new HashMap<>();

  Reservations(SchedulerConfig config, Cluster cluster, Timers timers) {
    this.config = config;
    ledger = cluster.ledger();
    rosters = new Rosters(config);
    backoff = new BackoffTimers(cluster.backoff(), config, timers);
  }

  public Rosters rosters() {
    return rosters;
  }

  public BackoffTimers backoff() {
    return backoff;
  }

  public void apply(Change change, ClusterPolicyFact policy) {
    change.applyTo(clusterPolicies, policy.uid(), policy);
  }

  /** How NVIDIA's GPU Operator, if it is installed, has a sharer told its GPU. */
  public DeviceInjection injection() {
    return clusterPolicies.values().stream()
        .min(ClusterPolicyFact.OLDEST_FIRST)
        .map(ClusterPolicyFact::injection)
        .orElse(DeviceInjection.NONE);
  }

  /** What a reservation pod on a node claims; null where a device plugin gives it its GPU. */
  public ClassSpec.@Nullable Dra draOn(String name) {
    NodeState node = ledger.node(name);
    Published devices = node == null ? null : node.published();
    ClassSpec shared = devices == null ? null : devices.forShares();
    return shared == null ? null : shared.dra();
  }

  /**
   * Counts a newly shared GPU as taken. Its sharers may all give up after its reservation pod was
   * made and before the watch shows that pod.
   */
  public void open(String node, String group) {
    String id = usageId(group);
    Holder holder =
        Holder.of(new Ref(ObjectKind.POD, id, new Key(config.reservationNamespace(), group)));
    DeviceUse opens = new DeviceUse.Opens(List.of(group));
    ledger.put(new Usage(id, holder, node, Resources.NONE, List.of(), opens, List.of()));
  }

  /** Frees a GPU that was opened, once it has no sharer and no reservation pod. */
  public void retire(String group) {
    ledger.replace(usageId(group), null);
  }

  /** Whether a shared GPU that something is counted on will take no sharer. */
  public boolean closed(String node, String group) {
    SharedGpu gpu = ledger.sharedGpu(node, group);
    return gpu == null || gpu.closed() || rosters.closed(group);
  }

  public void failed(String node, String group, String cause) {
    SharedGpu gpu = ledger.sharedGpu(node, group);
    ledger.close(node, group);
    // A GPU that worked and was then lost says nothing about the node's next reservation.
    if ((gpu == null || !gpu.established()) && ledger.node(node) != null) {
      backoff.reservationFailed(node, cause);
    }
  }

  /**
   * Has each of a node's shared GPUs looked at again, and ends its back-off. Returns whether there
   * is such a node.
   */
  public boolean syncNode(String name) {
    NodeState node = ledger.node(name);
    if (node != null) {
      node.devices().sharedGpus().forEach(gpu -> rosters.resend(gpu.id()));
      backoff.forgive(name);
    }
    return node != null;
  }

  /** Tenants can write group labels, so these ids are kept apart from uids. */
  private static String usageId(String group) {
    return "group/" + group;
  }
}
