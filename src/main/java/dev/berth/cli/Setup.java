package dev.berth.cli;

import dev.berth.config.Settings;
import dev.berth.core.model.Key;
import dev.berth.core.planning.SchedulerConfig;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a process is there for, beyond its settings.
 *
 * @param listeners where it serves metrics and health
 * @param lease the one that it must hold to write; one with no namespace is in the client's own
 */
record Setup(SchedulerConfig.Role role, List<Settings.Listener> listeners, @Nullable Key lease) {
  /** The whole controller. */
  static Setup of(Settings settings) {
    Settings.Election election = settings.election();
    return new Setup(
        settings.rules().role(),
        List.of(settings.http()),
        election.enabled() && !settings.observes() ? election.lease() : null);
  }
}
