package dev.berth.core.pods;

import dev.berth.core.commands.Command;
import dev.berth.core.commands.Outbox;
import dev.berth.core.model.Change;
import dev.berth.core.model.Resources;
import dev.berth.core.model.cluster.DemandHistogram;
import dev.berth.core.model.cluster.HistogramFact;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.queue.Timers;
import dev.berth.core.score.Packer;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.OptionalLong;

/** Teaches the packer each pod once, and has what it has learnt stored. */
final class HistogramUpdates {
  private static final Duration PACE = Duration.ofSeconds(1);

  private final Packer packer;
  private final Timers timers;
  private final Outbox outbox;
  private boolean begun;
  private Instant nextWrite = Instant.MIN;
  private List<DemandHistogram.Entry> written = List.of();

  HistogramUpdates(Packer packer, Timers timers, Outbox outbox) {
    this.packer = packer;
    this.timers = timers;
    this.outbox = outbox;
  }

  /** What is stored is believed until this process has learnt something itself. */
  void apply(Change change, HistogramFact stored) {
    if (!begun && !change.gone()) {
      packer.startFrom(stored.histogram());
    }
  }

  /**
   * Comes after the pod's decision, so that a forecast made just before it had the same histogram.
   */
  void learn(PodState pod, OptionalLong gpuMib) {
    PodFact fact = pod.fact;
    Demand demand = fact.demand();
    boolean packed =
        fact.scheduling().isNative()
            && (demand.share() != null || demand.requests().get(Resources.GPU) > 0);

    if (!pod.learnt && packed && packer.learn(demand, gpuMib)) {
      pod.learnt = true;
      begun = true;
      boolean urgent = !packer.active().equals(written);
      timers.at(
          "histogram",
          urgent ? timers.now() : Collections.max(List.of(nextWrite, timers.now())),
          this::write);
    }
  }

  private void write() {
    nextWrite = timers.now().plus(PACE);
    written = packer.active();
    outbox.send(new Command.StoreHistogram(packer.histogram()));
  }
}
