package dev.berth.cli;

import dev.berth.core.explain.TenantViews;
import dev.berth.core.report.Overview;
import dev.berth.core.report.TenantStatus;
import dev.berth.kube.json.Jsons;
import dev.berth.kube.manifests.Scenario;
import dev.berth.plan.Printing;
import dev.berth.plan.TenantPrinting;
import java.time.Instant;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "status",
    mixinStandardHelpOptions = true,
    description = "Shows capacity and use per class, the budget tree, and what waits.")
final class StatusCommand implements Callable<Integer> {
  @Option(
      names = {"-n", "--namespace"},
      paramLabel = "NS",
      description =
          "Only this namespace, as its tenant sees it. A user who may not read the whole cluster gets that of the kubeconfig's context.")
  @Nullable String namespace;

  @Mixin OutputOptions output = new OutputOptions();
  @Mixin SettingsOptions settings = new SettingsOptions();
  @Mixin ClusterOptions cluster = new ClusterOptions();

  @Override
  public Integer call() {
    try (Connection connection = new Connection(cluster, settings.load())) {
      String own = Optional.ofNullable(namespace).orElseGet(connection::namespace);
      Scenario scenario =
          namespace == null
              ? connection.widest(own, settings, output)
              : connection.within(own, settings, output);
      if (scenario.reach() == Scenario.Reach.CLUSTER) {
        Overview overview = scenario.survey().overview();
        output.print(() -> Printing.of(overview, Instant.now()), () -> Jsons.of(overview));
      } else {
        TenantStatus status = TenantViews.status(scenario.survey(), own);
        output.print(() -> TenantPrinting.of(status, Instant.now()), () -> Jsons.of(status));
      }
      return 0;
    }
  }
}
