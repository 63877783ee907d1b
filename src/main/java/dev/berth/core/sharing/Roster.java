package dev.berth.core.sharing;

import dev.berth.core.model.Ref;
import dev.berth.core.model.pod.GpuReport;
import dev.berth.core.model.pod.PodFact;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Everything that belongs to one shared GPU at one moment, as the ledger sees it.
 *
 * @param attempts the placements in flight that will use the shared GPU
 * @param sharers the unfinished pods that have been let onto it
 * @param closed whether the shared GPU has had a reservation and lost it
 */
public record Roster(
    String group,
    Set<Long> attempts,
    List<Sharer> sharers,
    List<Reservation> reservations,
    boolean closed) {

  /**
   * A pod that uses the shared GPU.
   *
   * @param evictable whether it is Berth's to delete, should the shared GPU lose its GPU
   */
  public record Sharer(Ref pod, boolean evictable) {}

  /**
   * A pod that holds, or held, the shared GPU.
   *
   * @param ended why it holds the GPU no longer, if that is so
   * @param recorded whether Berth has noted the GPU's id on it
   * @param controlled whether it has a controller, without which a drain stops at it
   */
  public record Reservation(
      Ref pod,
      @Nullable String node,
      @Nullable String gpuId,
      @Nullable String ended,
      boolean recorded,
      boolean controlled) {

    public static Reservation of(PodFact pod) {
      GpuReport report = pod.sharing().report();
      String ended = report.problem();
      if (pod.finished()) {
        ended = pod.ending().isEmpty() ? "ended" : "ended: " + pod.ending();
      } else if (pod.terminating()) {
        ended = "was deleted";
      }
      return new Reservation(
          pod.ref(),
          pod.scheduling().countsOn(),
          report.gpuId(),
          ended,
          report.recorded(),
          pod.controller() != null);
    }

    public boolean live() {
      return ended == null;
    }
  }

  public static Roster empty(String group) {
    return new Roster(group, Set.of(), List.of(), List.of(), false);
  }

  public boolean inUse() {
    return !attempts.isEmpty() || !sharers.isEmpty();
  }

  public boolean isEmpty() {
    return !inUse() && reservations.isEmpty();
  }

  /**
   * The reservation pods that nothing needs: those that ended, or all once the shared GPU is idle.
   */
  public List<Ref> spareReservations() {
    return reservations.stream().filter(r -> !r.live() || !inUse()).map(Reservation::pod).toList();
  }

  /** The sharers that must go because nothing keeps their GPU from being given to another. */
  public List<Ref> strandedSharers() {
    if (reservations.stream().anyMatch(Reservation::live)) {
      return List.of();
    }
    return sharers.stream().filter(Sharer::evictable).map(Sharer::pod).toList();
  }
}
