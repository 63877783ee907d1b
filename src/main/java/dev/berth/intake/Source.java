package dev.berth.intake;

import dev.berth.bus.WatchProblem;
import io.vertx.core.Future;
import java.util.stream.Stream;

/** Something that intake watches. All of it runs on intake's event loop. */
interface Source {
  /** Lists it afresh, and trusts no version that it has seen before. */
  void start();

  void stop();

  /** Whether placement may decide on what is known of it. */
  boolean current();

  /** What keeps it from being followed, if anything. */
  Stream<WatchProblem> problems();

  /**
   * Completes when it has shown every write so far, if it is of a kind that Berth writes decisions
   * to.
   */
  Future<?> catchUp();
}
