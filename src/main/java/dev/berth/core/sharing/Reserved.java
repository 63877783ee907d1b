package dev.berth.core.sharing;

import java.util.List;

/** Whether a shared GPU is reserved on the node where a sharer wants it. */
public sealed interface Reserved {
  /** What KAI's agent reports when it finds no GPU. */
  String NO_GPU = "-1";

  record Yes(String gpuId) implements Reserved {}

  /** There is a reservation pod, and it has yet to report its GPU. */
  record Starting() implements Reserved {}

  /** The shared GPU has never had a reservation pod. */
  record Absent() implements Reserved {}

  /** The shared GPU cannot be used, now or later. */
  record Never(String cause) implements Reserved {}

  static Reserved of(Roster roster, String node) {
    List<Roster.Reservation> live =
        roster.reservations().stream().filter(Roster.Reservation::live).toList();
    if (live.isEmpty()) {
      if (!roster.reservations().isEmpty()) {
        return new Never("the reservation pod " + roster.reservations().get(0).ended());
      }
      boolean lost = roster.closed() || !roster.sharers().isEmpty();
      return lost ? new Never("the reservation pod was deleted") : new Absent();
    }
    Roster.Reservation chosen =
        live.stream().filter(r -> r.gpuId() != null).findFirst().orElse(live.get(0));
    String gpuId = chosen.gpuId();
    if (!node.equals(chosen.node())) {
      return new Never("the reservation pod is on another node");
    }
    if (gpuId == null) {
      return new Starting();
    }
    return gpuId.equals(NO_GPU) ? new Never("the reservation pod found no GPU") : new Yes(gpuId);
  }
}
