package dev.berth.core.planning;

import dev.berth.core.filter.Simulation;
import dev.berth.core.ledger.Usage;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;

/** Finds ledger entries that must go for a candidate to fit, of which none could be spared. */
public final class VictimSearch {
  private VictimSearch() {}

  /**
   * Evicts all that may go, and then spares each that is not needed. It leaves the simulation as it
   * was.
   *
   * @param allowed those that may go, with the one that should most be spared first
   * @return nothing if it would not fit even without them all
   */
  public static Optional<List<Usage>> least(
      Simulation on, List<Usage> allowed, BooleanSupplier fits) {
    int start = on.mark();
    allowed.forEach(on::evict);
    boolean possible = fits.getAsBoolean();
    List<Usage> victims = new ArrayList<>();
    for (Usage usage : possible ? allowed : List.<Usage>of()) {
      on.restore(usage);
      if (!fits.getAsBoolean()) {
        victims.add(usage);
        on.evict(usage);
      }
    }
    on.backTo(start);
    return possible ? Optional.of(victims) : Optional.empty();
  }
}
