package dev.berth.intake;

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
}
