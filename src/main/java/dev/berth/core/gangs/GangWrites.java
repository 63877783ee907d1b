package dev.berth.core.gangs;

import static java.util.Objects.requireNonNull;

import dev.berth.core.commands.Command;
import dev.berth.core.commands.Outbox;
import dev.berth.core.commands.Outcome;
import dev.berth.core.model.Change;
import dev.berth.core.model.Sums;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.gang.GangFact;
import dev.berth.core.model.gang.GangRecord;
import dev.berth.core.queue.Holds;
import dev.berth.core.queue.Timers;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashSet;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Keeps each GPUGang equal to its gang. New slots are written at once, and other news at a pace.
 */
public final class GangWrites {
  private static final Duration PACE = Duration.ofSeconds(1);

  private final GangCache gangs;
  private final Holds holds;
  private final Timers timers;
  private final Outbox outbox;
  private final Set<Gang> due = new LinkedHashSet<>();
  private int inFlight;

  GangWrites(GangCache gangs, Holds holds, Timers timers, Outbox outbox) {
    this.gangs = gangs;
    this.holds = holds;
    this.timers = timers;
    this.outbox = outbox;
  }

  public int size() {
    return inFlight;
  }

  /** Has the next flush look at a gang. */
  void review(Gang gang) {
    due.add(gang);
  }

  public void apply(Change change, GangFact fact) {
    Gang gang = gangs.named(fact.ref().key(), fact.record().owner());
    GangFact known = gang.stored;
    if (change.gone()) {
      gang.stored = known != null && known.uid().equals(fact.uid()) ? null : known;
    } else {
      store(gang, fact);
    }
    gangs.touch(gang);
  }

  public void apply(Outcome.GangWritten outcome) {
    Gang gang = requireNonNull(gangs.get(outcome.gang()));
    GangFact base = requireNonNull(gang.writing).base();
    GangFact written = outcome.stored();
    GangRecord sent = requireNonNull(gang.writing).record();
    gang.startDropped |=
        written != null && sent != null && sent.start() != null && written.record().start() == null;
    gang.writing = null;
    inFlight--;
    gang.writeFailure = outcome.failure();
    gang.failures = outcome.failure() == null ? 0 : gang.failures + 1;
    if (written != null) {
      store(gang, written);
      announce(written, base == null ? null : base.record().condition());
    } else if (outcome.failure() == null) {
      gang.stored = null;
    }
    gangs.touch(gang);
  }

  public void flush() {
    for (Gang gang : Sums.take(due)) {
      GangRecord wanted = gang.record(holds.nodes(gang.id()));
      GangRecord stored = gang.storedRecord();
      // After a failed write, nobody knows what is stored.
      if (gang.writing == null && (gang.failures > 0 || !Objects.equals(wanted, stored))) {
        write(gang, wanted, stored);
      }
      gangs.dropIfUnused(gang);
    }
  }

  private void write(Gang gang, @Nullable GangRecord wanted, @Nullable GangRecord stored) {
    boolean decision = wanted == null || stored == null || !wanted.sets().equals(stored.sets());
    Duration pause =
        gang.failures > 0 ? Timers.backoff(gang.failures) : decision ? Duration.ZERO : PACE;
    Instant next = gang.lastWrite.plus(pause);
    if (timers.now().isBefore(next)) {
      timers.at("write/" + gang.id(), next, () -> review(gang));
    } else if (gang.equals(gangs.get(gang.key))) {
      gang.lastWrite = timers.now();
      gang.writing = new Command.WriteGang(gang.key, gang.stored, wanted);
      inFlight++;
      outbox.send(gang.writing);
    }
  }

  /** The watch can be behind the reply to a write. */
  private static void store(Gang gang, GangFact fact) {
    if (gang.stored == null || !fact.stored().olderThan(gang.stored.stored())) {
      gang.stored = fact;
    }
  }

  private void announce(GangFact written, @Nullable WaitingCondition before) {
    WaitingCondition condition = written.record().condition();
    if (condition != null && (before == null || !before.reason().equals(condition.reason()))) {
      outbox.warn(written.ref(), condition);
    }
  }
}
