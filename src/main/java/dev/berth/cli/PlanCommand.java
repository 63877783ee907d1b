package dev.berth.cli;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.model.claim.VmisKnown;
import dev.berth.core.report.Forecast;
import dev.berth.core.report.ForecastRows;
import dev.berth.kube.convert.HistogramJson;
import dev.berth.kube.json.Jsons;
import dev.berth.kube.manifests.Document;
import dev.berth.kube.manifests.DocumentFacts;
import dev.berth.kube.manifests.InputException;
import dev.berth.kube.manifests.Scenario;
import dev.berth.plan.ManifestFiles;
import dev.berth.plan.Printing;
import dev.berth.plan.ServerDryRun;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "plan",
    mixinStandardHelpOptions = true,
    description = "Shows what would be placed where and what would wait. It changes nothing.")
final class PlanCommand implements Callable<Integer> {
  private static final int WOULD_WAIT = 3;

  @Option(
      names = {"-f", "--filename"},
      paramLabel = "FILE",
      description = "Objects to add: a YAML or JSON file, a folder of them, or - for stdin.")
  List<String> files = new ArrayList<>();

  @Option(
      names = {"-R", "--recursive"},
      description = "Read the folders in a folder too.")
  boolean recursive;

  @Option(names = "--offline", description = "Read only the files, and no cluster.")
  boolean offline;

  @Option(
      names = "--cordon",
      split = ",",
      paramLabel = "NODE",
      description = "As if it were cordoned.")
  List<String> cordoned = new ArrayList<>();

  @Option(names = "--remove", split = ",", paramLabel = "NODE", description = "As if it were gone.")
  List<String> removed = new ArrayList<>();

  @Option(
      names = {"-n", "--namespace"},
      paramLabel = "NS",
      description = "For objects that name none.")
  @Nullable String namespace;

  @Option(
      names = "--fail-on-wait",
      description = "Exit with 3 if anything would be refused, or would wait that does not now.")
  boolean failOnWait;

  @Mixin OutputOptions output = new OutputOptions();
  @Mixin SettingsOptions settings = new SettingsOptions();
  @Mixin ClusterOptions cluster = new ClusterOptions();

  @Override
  public Integer call() {
    if (offline && files.isEmpty()) {
      throw new InputException("--offline needs the cluster as files; give them with -f");
    }
    List<Document> added =
        files.stream()
            .flatMap(file -> ManifestFiles.read(file, recursive, System.in).stream())
            .toList();
    if (added.isEmpty() && !files.isEmpty()) {
      throw new InputException(String.join(", ", files) + ": has no objects");
    }
    if (offline) {
      List<String> published =
          added.stream()
              .filter(each -> HistogramJson.TYPE.equals(DocumentFacts.of(each)))
              .flatMap(each -> HistogramJson.settings(each.json()).stream())
              .toList();
      Scenario scenario =
          new Scenario(List.of(new VmisKnown()), settings.load(published), Instant.now());
      added.forEach(document -> scenario.add(document, requireNonNullElse(namespace, "default")));
      return plan(scenario);
    }
    try (Connection connection = new Connection(cluster, settings.load())) {
      String usual = Optional.ofNullable(namespace).orElseGet(connection::namespace);
      String own =
          added.stream()
              .map(each -> each.key().namespace())
              .filter(name -> namespace == null && !name.isEmpty())
              .findFirst()
              .orElse(usual);
      Scenario scenario = connection.widest(own, settings, output);
      ServerDryRun server = new ServerDryRun(connection.transport);
      for (int i = 0; i < added.size(); i++) {
        Document document = added.get(i);
        (i < ServerDryRun.MAX_OBJECTS ? server.refusal(document, usual) : Optional.<String>empty())
            .ifPresentOrElse(
                why -> scenario.refuse(document, usual, why),
                () -> scenario.apply(document, usual));
      }
      return plan(scenario);
    }
  }

  private int plan(Scenario scenario) {
    cordoned.forEach(scenario::cordon);
    removed.stream().distinct().forEach(scenario::remove);
    Forecast forecast = scenario.forecast();
    output.print(() -> Printing.of(ForecastRows.of(forecast)), () -> Jsons.of(forecast));
    return failOnWait && forecast.addsWaiting() ? WOULD_WAIT : 0;
  }
}
