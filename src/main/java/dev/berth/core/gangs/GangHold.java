package dev.berth.core.gangs;

import dev.berth.core.planning.Candidate;
import dev.berth.core.queue.HoldCandidate;
import dev.berth.core.queue.QueueOrder.Place;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A gang that has no slots, as holds see it. */
record GangHold(GangCache gangs, Gang gang) implements HoldCandidate {
  @Override
  public Place place() {
    return gang.place();
  }

  @Override
  public Object equivalenceKey() {
    return gang.id();
  }

  @Override
  public @Nullable Candidate candidate() {
    return gangs.candidate(gang);
  }

  @Override
  public void holdChanged(List<String> nodes) {
    gangs.touch(gang);
  }
}
