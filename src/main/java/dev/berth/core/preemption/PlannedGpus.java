package dev.berth.core.preemption;

import static java.util.Objects.requireNonNull;

import dev.berth.core.filter.Cluster;
import dev.berth.core.filter.Simulation;
import dev.berth.core.ledger.DeviceUse;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Holder;
import dev.berth.core.model.preemption.PreemptionRecord.Room;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Keeps the ids of the GPUs that are yet to be shared the same in all records. Small waiters plan
 * on one such GPU together, and with two ids it would count as two.
 */
record PlannedGpus(Cluster cluster) {
  /** A new plan's room, with the ids that its record has for such GPUs. */
  List<Room> keepingIds(List<Room> room, List<Room> before) {
    Map<String, String> renamed = new HashMap<>();
    for (String node : room.stream().map(Room::node).distinct().toList()) {
      pair(unopened(room, node), unopened(before, node), renamed);
    }
    return renamed(room, renamed);
  }

  /**
   * Whether a new plan differs only in its shared GPUs, and the old ones still have room. Others
   * have planned around those.
   */
  boolean stillDo(List<Room> before, List<Room> now, Simulation on) {
    if (!withoutGpus(before).equals(withoutGpus(now))) {
      return false;
    }
    try (Simulation trial = on.nested()) {
      for (int i = 0; i < before.size(); i++) {
        Room room = before.get(i);
        trial.add(
            Usage.planned(
                "room/" + i, Holder.NOBODY, room.demand(), room.node(), room.groups(), List.of()));
      }
      return before.stream()
          .allMatch(
              room -> {
                NodeState node = requireNonNull(cluster.node(room.node()));
                return cluster.ledger().reservationCost().amounts().keySet().stream()
                        .allMatch(resource -> node.free(resource) >= 0)
                    && room.groups().stream()
                        .map(id -> requireNonNull(node.devices().sharedGpu(id)))
                        .allMatch(gpu -> !gpu.closed() && gpu.room(node.gpuMib()).signum() >= 0);
              });
    }
  }

  /** By planned id, the GPUs that the waiters of a preemption have just opened in their place. */
  Map<String, String> openedFor(Preemption preemption) {
    Map<String, String> renamed = new HashMap<>();
    for (Holder waiter : preemption.keptFor) {
      List<Room> room =
          preemption.record.room().stream()
              .filter(
                  each ->
                      each.move() == null
                          ? waiter.uid().equals(preemption.waiter())
                          : Optional.ofNullable(preemption.successors.get(each.move().pod()))
                              .filter(pod -> pod.fact().uid().equals(waiter.uid()))
                              .isPresent())
              .filter(each -> !each.groups().isEmpty())
              .toList();
      for (NodeState node :
          room.stream()
              .map(Room::node)
              .distinct()
              .map(cluster::node)
              .filter(Objects::nonNull)
              .toList()) {
        Map<Boolean, List<String>> byOwn =
            node.usages().stream()
                .collect(
                    Collectors.partitioningBy(
                        usage -> usage.holder().uid().equals(waiter.uid()),
                        Collectors.flatMapping(
                            usage ->
                                usage.deviceUse() instanceof DeviceUse.Uses uses
                                    ? uses.groups().stream()
                                    : Stream.empty(),
                            Collectors.toList())));
        pair(
            unopened(room, node.name()),
            requireNonNull(byOwn.get(true)).stream()
                .distinct()
                .filter(id -> !requireNonNull(byOwn.get(false)).contains(id))
                .toList(),
            renamed);
      }
    }
    return renamed;
  }

  static List<Room> renamed(List<Room> room, Map<String, String> ids) {
    return room.stream()
        .map(
            each ->
                new Room(
                    each.node(),
                    each.demand(),
                    each.groups().stream().map(id -> ids.getOrDefault(id, id)).toList(),
                    each.move()))
        .toList();
  }

  private static List<Room> withoutGpus(List<Room> room) {
    return room.stream()
        .map(each -> new Room(each.node(), each.demand(), List.of(), null))
        .toList();
  }

  private List<String> unopened(List<Room> room, String node) {
    return room.stream()
        .filter(each -> each.node().equals(node))
        .flatMap(each -> each.groups().stream())
        .distinct()
        .filter(id -> cluster.ledger().sharedGpu(node, id) == null)
        .toList();
  }

  private static void pair(List<String> from, List<String> to, Map<String, String> renamed) {
    Iterator<String> targets = to.stream().filter(id -> !from.contains(id)).iterator();
    from.stream()
        .filter(id -> !to.contains(id) && targets.hasNext())
        .forEachOrdered(id -> renamed.put(id, targets.next()));
  }
}
