package dev.berth.core.placement;

import dev.berth.core.facts.Change;
import dev.berth.core.facts.Demand;
import dev.berth.core.facts.DemandHistogram;
import dev.berth.core.facts.HistogramFact;
import dev.berth.core.facts.PodFact;
import dev.berth.core.facts.Resources;
import dev.berth.core.packing.Packer;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Consumer;

/** Teaches the packer each pod once, and has what it has learnt stored. */
final class HistogramUpdates {
  private static final Duration PACE = Duration.ofSeconds(1);

  private final Packer packer;
  private final Timers timers;
  private final Consumer<Command> out;
  private boolean begun;
  private Instant nextWrite = Instant.MIN;
  private List<DemandHistogram.Entry> written = List.of();

  HistogramUpdates(Packer packer, Timers timers, Consumer<Command> out) {
    this.packer = packer;
    this.timers = timers;
    this.out = out;
  }

  /** What is stored is believed until this process has learnt something itself. */
  void apply(Change change, HistogramFact stored) {
    if (!begun && !change.gone()) {
      packer.startFrom(stored.histogram());
    }
  }

  /** Comes after the pod's decision, so that a forecast made just before it had the same mix. */
  void learn(PodState pod, Decision decision) {
    PodFact fact = pod.fact;
    Demand demand = fact.demand();
    boolean packed =
        fact.scheduling().isNative()
            && (demand.share() != null || demand.requests().get(Resources.GPU) > 0);
    OptionalLong gpuMib =
        decision instanceof Placement placed
            ? OptionalLong.of(placed.gpuMib())
            : OptionalLong.empty();
    if (!pod.learnt && packed && packer.learn(demand, gpuMib)) {
      pod.learnt = true;
      begun = true;
      boolean urgent = !packer.active().equals(written);
      timers.at(
          "mix",
          Optional.of(urgent ? timers.now() : Collections.max(List.of(nextWrite, timers.now()))),
          this::write);
    }
  }

  private void write() {
    nextWrite = timers.now().plus(PACE);
    written = packer.active();
    out.accept(new Command.StoreHistogram(packer.histogram()));
  }
}
