package dev.berth.cli;

import dev.berth.core.report.Overview;
import dev.berth.kube.json.Jsons;
import dev.berth.plan.Listing;
import dev.berth.plan.Printing;
import java.time.Instant;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
    name = "status",
    mixinStandardHelpOptions = true,
    description = "Shows capacity and use per class, the budget tree, and what waits.")
final class StatusCommand implements Callable<Integer> {
  @Mixin OutputOptions output = new OutputOptions();
  @Mixin SettingsOptions settings = new SettingsOptions();
  @Mixin ClusterOptions cluster = new ClusterOptions();

  @Override
  public Integer call() {
    try (Connection connection = new Connection(cluster, settings.load())) {
      Overview overview =
          connection
              .scenario(new Listing(connection.transport).all(), settings, output)
              .survey()
              .overview();
      output.print(
          () -> Printing.of(overview, Instant.now()), () -> Jsons.of(overview).encodePrettily());
      return 0;
    }
  }
}
