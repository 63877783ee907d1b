package dev.berth.kube.convert;

import dev.berth.core.model.Owner;
import dev.berth.core.model.Ref;
import dev.berth.core.model.Requirement;
import dev.berth.core.model.Resources;
import dev.berth.core.model.cluster.NodeTerm;
import dev.berth.core.model.cluster.Toleration;
import dev.berth.core.model.device.DeviceDemand;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.GangMarks;
import dev.berth.core.model.pod.KueueMarks;
import dev.berth.core.model.pod.Membership;
import dev.berth.core.model.pod.NodeRules;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.pod.PodRules;
import dev.berth.core.model.pod.PodTerm;
import dev.berth.core.model.pod.Preferences;
import dev.berth.core.model.pod.Scheduling;
import dev.berth.core.model.pod.SharedMaps;
import dev.berth.core.model.pod.Sharing;
import dev.berth.core.model.pod.Spread;
import dev.berth.core.model.pod.TopologyRequest;
import dev.berth.kube.json.Fields;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Bounds what is kept of one pod, since a tenant can make its labels and rules as large as etcd
 * allows.
 */
public final class PodSize {
  /** Roughly the bytes of memory. It allows an affinity that lists a thousand hosts. */
  private static final int LIMIT = 128 << 10;

  /** What a string costs besides its characters. */
  private static final int OVERHEAD = 48;

  private static final int KEPT_ITEMS = 64;
  private static final int KEPT_TEXT = 512;

  /** What a ResourceClaim costs, so that a pod within the limit has no more than are kept. */
  private static final int CLAIM = LIMIT / KEPT_ITEMS;

  private PodSize() {}

  /** Roughly the bytes that the parts of a fact take which have no bound of their own. */
  public static long of(PodFact pod) {
    Demand demand = pod.demand();
    NodeRules nodes = demand.nodeRules();
    PodRules pods = demand.podRules();
    long size =
        of(pod.labels())
            + of(demand.requests().amounts().keySet())
            + of(demand.volumeClaims())
            + of(pod.scheduling().otherGates())
            + 2L * OVERHEAD * demand.hostPorts().size()
            + (long) CLAIM * demand.devices().named().size()
            + required(nodes.selector().requirements());
    Preferences preferred = pods.preferences();
    for (NodeTerm term : both(nodes.affinity(), preferred.nodes())) {
      size += OVERHEAD + required(term.labels()) + required(term.fields());
    }
    for (Toleration each : nodes.tolerations()) {
      size += of(List.of(each.key(), each.value(), each.operator(), each.effect()));
    }
    for (List<PodTerm> terms :
        List.of(pods.affinity(), both(pods.antiAffinity(), preferred.pods()))) {
      for (PodTerm term : terms) {
        size +=
            4 * OVERHEAD
                + required(term.pods().requirements())
                + required(term.namespaceSelector().requirements())
                + of(term.namespaces());
      }
    }
    for (Spread spread :
        Stream.concat(pods.spread().stream(), preferred.spread().stream()).toList()) {
      size += 4 * OVERHEAD + required(spread.pods().requirements());
    }
    return size
        + (pod.kueue() == null ? 0 : of(pod.kueue().nodeSelector()))
        + texts(pod).mapToLong(String::length).sum();
  }

  /**
   * The pod itself, or if it is past the limit, only what it is counted by. Berth does not place
   * such a pod, and tells it so.
   */
  static PodFact bounded(PodFact pod) {
    long size = of(pod);
    if (size <= LIMIT) {
      return pod;
    }
    Demand demand = pod.demand();
    Scheduling was = pod.scheduling();
    Sharing sharing = pod.sharing();
    boolean briefTexts = texts(pod).allMatch(text -> text.length() <= KEPT_TEXT);
    Membership member = briefTexts || was.release() != null ? pod.membership() : Membership.NONE;
    Resources requests =
        new Resources(shortest(demand.requests().amounts()))
            .with(Resources.GPU, demand.requests().get(Resources.GPU));
    String problem =
        "the pod's labels, annotations and scheduling rules would take Berth %d KiB, and the limit is %d KiB"
            .formatted(size >> 10, LIMIT >> 10);
    return new PodFact(
        pod.ref(),
        pod.created(),
        pod.priority(),
        shortest(pod.labels()),
        briefTexts ? pod.controller() : null,
        pod.phase(),
        pod.ending(),
        pod.deletionDue(),
        new Scheduling(
            was.scheduler(),
            was.gated(),
            first(was.otherGates()),
            was.node(),
            was.release(),
            was.unscheduled(),
            was.refusal(),
            was.policy()),
        Demand.taking(requests, demand.share(), first(demand.hostPorts()))
            .with(
                new DeviceDemand(
                    first(demand.devices().named()), List.of(), demand.devices().ofInit(), null)),
        new Sharing(
            sharing.groups(), null, sharing.report(), was.gated() ? problem : sharing.invalid()),
        pod.use(),
        member.vmi(),
        null,
        null,
        member.gang(),
        pod.quotaScopes());
  }

  /** The strings that come from annotations and owner references, which can be of any length. */
  private static Stream<String> texts(PodFact pod) {
    List<@Nullable String> texts =
        new ArrayList<>(Arrays.asList(pod.demand().className(), pod.podGroup()));
    Owner owner = pod.controller();
    Ref vmi = pod.vmi();
    SharedMaps maps = pod.sharing().maps();
    KueueMarks kueue = pod.kueue();
    GangMarks gang = pod.gang();
    if (owner != null) {
      Collections.addAll(texts, owner.apiVersion(), owner.kind(), owner.name(), owner.uid());
    }
    if (vmi != null) {
      Collections.addAll(texts, vmi.name(), vmi.uid());
    }
    if (maps != null) {
      texts.add(maps.main());
    }
    if (kueue != null) {
      Collections.addAll(texts, kueue.workload().name(), kueue.indexOffset());
    }
    if (gang != null) {
      TopologyRequest asked = gang.request();
      Collections.addAll(
          texts,
          gang.size(),
          gang.minMembers(),
          asked.required(),
          asked.preferred(),
          asked.sliceLevel(),
          asked.sliceSize(),
          asked.group());
    }
    return texts.stream().filter(Objects::nonNull);
  }

  private static <T> List<T> both(List<T> required, List<Preferences.Weighted<T>> preferred) {
    return preferred.isEmpty()
        ? required
        : Stream.concat(required.stream(), preferred.stream().map(Preferences.Weighted::term))
            .toList();
  }

  private static long required(List<Requirement> requirements) {
    long size = 0;
    for (Requirement each : requirements) {
      size += 3 * OVERHEAD + each.key().length() + of(each.values());
    }
    return size;
  }

  private static long of(Map<String, String> map) {
    return of(map.keySet()) + of(map.values());
  }

  private static long of(Collection<String> texts) {
    long size = 0;
    for (String text : texts) {
      size += OVERHEAD + Fields.text(text).length();
    }
    return size;
  }

  private static <T> List<T> first(List<T> items) {
    return items.stream().limit(KEPT_ITEMS).toList();
  }

  /** Well-known names are short. */
  private static <V> Map<String, V> shortest(Map<String, V> map) {
    return map.entrySet().stream()
        .sorted(
            Map.Entry.comparingByKey(
                Comparator.comparingInt(String::length).thenComparing(Comparator.naturalOrder())))
        .limit(KEPT_ITEMS)
        .collect(Collectors.toUnmodifiableMap(Map.Entry::getKey, Map.Entry::getValue));
  }
}
