package dev.berth.cli;

import dev.berth.kube.Jsons;
import dev.berth.plan.Table;
import dev.berth.setup.Doctor;
import dev.berth.setup.Finding;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "doctor",
    mixinStandardHelpOptions = true,
    description =
        "Checks a cluster for what Berth needs, and says how to fix each finding. Exits with 1 on an error.")
final class DoctorCommand implements Callable<Integer> {
  record Examination(boolean ok, List<Finding> findings) {}

  @Option(
      names = {"-n", "--namespace"},
      paramLabel = "NAME",
      description = "Where the webhook is tried, with a dry run. Default: default.")
  String namespace = "default";

  @Mixin OutputOptions output = new OutputOptions();
  @Mixin SettingsOptions settings = new SettingsOptions();
  @Mixin ClusterOptions cluster = new ClusterOptions();

  @Override
  public Integer call() {
    try (Connection connection = new Connection(cluster, settings.load())) {
      List<Finding> findings =
          new Doctor(connection.transport, connection.settings(settings), namespace).examine();
      Examination result = new Examination(findings.stream().noneMatch(Finding::failed), findings);
      output.print(
          () -> findings.stream().map(DoctorCommand::line).collect(Collectors.joining()),
          () -> Jsons.of(result).encodePrettily());
      return result.ok() ? 0 : 1;
    }
  }

  private static String line(Finding finding) {
    return "%-8s %-14s %s%n"
            .formatted(finding.level(), finding.check(), Table.printable(finding.message()))
        + (finding.fix().isEmpty() ? "" : "%23s fix: %s%n".formatted("", finding.fix()));
  }
}
