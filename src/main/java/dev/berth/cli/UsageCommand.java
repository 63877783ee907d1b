package dev.berth.cli;

import dev.berth.core.report.UsageReport;
import dev.berth.kube.client.Reply;
import dev.berth.kube.json.Jsons;
import dev.berth.kube.manifests.InputException;
import dev.berth.kube.reports.UsageCsv;
import dev.berth.kube.reports.UsageJson;
import dev.berth.plan.TenantPrinting;
import java.time.Instant;
import java.time.YearMonth;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "usage",
    mixinStandardHelpOptions = true,
    description = "Reports one month's GPU-hours by budget, class and day.")
final class UsageCommand implements Callable<Integer> {
  @Option(names = "--month", paramLabel = "YYYY-MM", description = "In UTC. Default: this month.")
  String month = "";

  @Option(
      names = {"-n", "--namespace"},
      paramLabel = "NS",
      description = "Only this namespace.")
  String namespace = "";

  @Mixin OutputOptions output = new OutputOptions();
  @Mixin SettingsOptions settings = new SettingsOptions();
  @Mixin ClusterOptions cluster = new ClusterOptions();

  @Override
  public Integer call() {
    YearMonth asked =
        UsageJson.month(month, Instant.now())
            .orElseThrow(() -> new InputException("--month must be such as 2026-11"));
    try (Connection connection = new Connection(cluster, settings.load())) {
      Reply reply = connection.transport.send(UsageJson.list(asked)).join();
      if (reply.notFound() || reply.code() == 403) {
        throw new CommandFailure(
            reply.notFound()
                ? "the CRD "
                    + UsageJson.TYPE.crdName()
                    + " is missing; apply the chart's crds folder"
                : "usage needs the ClusterRole berth-viewer; a tenant finds its own in the UI, and in berth status -n NAMESPACE");
      }
      UsageReport report =
          UsageJson.report(asked, reply.orFail("list the GPUUsages").json(), namespace);
      if (output.format == OutputOptions.Format.CSV) {
        output.print(UsageCsv.of(report));
      } else {
        output.print(() -> TenantPrinting.of(report), () -> Jsons.of(report));
      }
      return 0;
    }
  }
}
