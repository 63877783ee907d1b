package dev.berth.cli;

import dev.berth.config.Settings;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that give settings. */
final class SettingsOptions {
  @Option(
      names = "--config",
      paramLabel = "FILE",
      description = "Settings that differ from the defaults, as YAML.")
  @Nullable Path config;

  @Option(
      names = "--set",
      paramLabel = "KEY=VALUE",
      description = "One setting, such as reservation.timeout=1m. A list is comma-separated.")
  List<String> assignments = new ArrayList<>();

  Settings load() {
    return load(List.of());
  }

  /** The same, on top of these assignments and not just of the defaults. */
  Settings load(List<String> published) {
    return Settings.load(published, config, assignments);
  }
}
