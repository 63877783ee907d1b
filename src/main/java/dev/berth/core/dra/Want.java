package dev.berth.core.dra;

import dev.berth.core.model.device.DeviceAsk.Constraint;
import dev.berth.core.model.device.DeviceAsk.Request;
import java.util.BitSet;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One request on one node.
 *
 * @param claim tells the claims of one pod apart
 * @param reaches one for each of its choices
 * @param constraints all those of its claim
 * @param touched that of all its reaches
 */
record Want(
    int claim, Request request, List<Reach> reaches, List<Constraint> constraints, BitSet touched) {
  private static final Request UNNAMED = new Request("", List.of());

  static Want of(int claim, Request request, List<Reach> reaches, List<Constraint> constraints) {
    if (reaches.size() == 1) {
      return new Want(claim, request, reaches, constraints, reaches.get(0).touched());
    }
    BitSet touched = new BitSet();
    reaches.forEach(reach -> touched.or(reach.touched()));
    return new Want(claim, request, reaches, constraints, touched);
  }

  /** For so many devices of one reach, outside any of the pod's own claims. */
  static Want of(Reach reach, long count) {
    return new Want(-1, UNNAMED, List.of(reach.times(count)), List.of(), reach.touched());
  }

  /** Whether two requests could compete for a device or a counter. */
  boolean touches(Want other) {
    return touched.intersects(other.touched);
  }

  /**
   * Whether any free devices in its reach will do, and taking them leaves all others as they are.
   */
  boolean isPlain() {
    if (reaches.size() != 1 || !reaches.get(0).plain()) {
      return false;
    }
    return constraints.isEmpty()
        || constraints.stream()
            .noneMatch(constraint -> constraint.binds(request, reaches.get(0).choice()));
  }

  /** Whether it is enough to count devices, to know that both are met whichever comes first. */
  boolean countsWith(Want other) {
    return isPlain() && other.isPlain() && touched.equals(other.touched);
  }

  /** The most devices that it could take. */
  long count() {
    long most = 0;
    for (Reach reach : reaches) {
      most = Math.max(most, reach.choice().adminAccess() ? 0 : reach.count());
    }
    return most;
  }

  Stream<Reach.Option> options() {
    return reaches.stream()
        .filter(reach -> !reach.choice().adminAccess())
        .flatMap(reach -> reach.options().stream());
  }

  boolean takesGpus() {
    return options().anyMatch(option -> option.entry().resource() != null);
  }

  @Nullable Refusal problem() {
    for (Reach reach : reaches) {
      if (reach.problem() != null) {
        return reach.problem();
      }
    }
    return null;
  }
}
