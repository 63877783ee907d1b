package dev.berth.intake;

import dev.berth.kube.KubeApi;
import io.vertx.core.Future;
import java.util.Optional;

/** Something that intake watches. */
interface Source {
  /** May block. */
  void start();

  /** May block. */
  void stop();

  /** Whether placement must hear nothing for now, because this is only partly known. */
  boolean listing();

  /** What keeps it from being current, if anything. */
  Optional<String> problem();

  /**
   * Completes when it has shown every write so far, if it is of a kind that Berth writes decisions
   * to.
   */
  Future<?> catchUp(KubeApi api);
}
