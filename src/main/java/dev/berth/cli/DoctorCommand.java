package dev.berth.cli;

import static java.util.Objects.requireNonNullElse;

import dev.berth.config.ConfigException;
import dev.berth.config.Durations;
import dev.berth.config.Settings;
import dev.berth.kube.json.Jsons;
import dev.berth.plan.Table;
import dev.berth.setup.Doctor;
import dev.berth.setup.Finding;
import dev.berth.setup.Trial;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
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
      description = "Where the webhook is tried, and where trial pods run. Default: default.")
  String namespace = "default";

  @Option(
      names = "--trial",
      description = "Also run a pod with a whole GPU and two sharers, and check what each sees.")
  boolean trial;

  @Option(
      names = "--trial-image",
      paramLabel = "IMAGE",
      description = "The image of those pods. Default: Berth's own.")
  @Nullable String trialImage;

  @Option(
      names = "--trial-timeout",
      paramLabel = "DURATION",
      description = "How long they may take to start. Default: 3m.")
  String trialTimeout = "3m";

  @Mixin OutputOptions output = new OutputOptions();
  @Mixin SettingsOptions settings = new SettingsOptions();
  @Mixin ClusterOptions cluster = new ClusterOptions();

  @Override
  public Integer call() {
    Duration timeout =
        Durations.parse(trialTimeout)
            .orElseThrow(
                () -> new ConfigException("--trial-timeout must be a duration, such as 90s or 5m"));
    try (Connection connection = new Connection(cluster, settings.load())) {
      Settings installed = connection.settings(settings);
      if (trial && installed.observes()) {
        throw new ConfigException(
            "--trial needs a Berth that places pods, and this one only observes");
      }
      List<Finding> findings =
          new ArrayList<>(new Doctor(connection.transport, installed, namespace).examine());
      if (trial) {
        String image = requireNonNullElse(trialImage, installed.reservation().image());
        findings.addAll(
            new Trial(connection.transport, installed, namespace, image, timeout).run());
      }
      Examination result = new Examination(findings.stream().noneMatch(Finding::failed), findings);
      output.print(
          () -> findings.stream().map(DoctorCommand::line).collect(Collectors.joining()),
          () -> Jsons.of(result));
      return result.ok() ? 0 : 1;
    }
  }

  private static String line(Finding finding) {
    return "%-8s %-14s %s%n"
            .formatted(finding.level(), finding.check(), Table.printable(finding.message()))
        + (finding.fix().isEmpty() ? "" : "%23s fix: %s%n".formatted("", finding.fix()));
  }
}
