package dev.berth.cli;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.model.claim.VmisKnown;
import dev.berth.core.report.Forecast;
import dev.berth.kube.convert.HistogramJson;
import dev.berth.kube.json.Jsons;
import dev.berth.kube.manifests.Document;
import dev.berth.kube.manifests.DocumentFacts;
import dev.berth.kube.manifests.InputException;
import dev.berth.kube.manifests.Scenario;
import dev.berth.plan.Listing;
import dev.berth.plan.ManifestFiles;
import dev.berth.plan.Printing;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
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
    if (offline) {
      List<String> published =
          added.stream()
              .filter(each -> HistogramJson.TYPE.equals(DocumentFacts.of(each)))
              .flatMap(each -> HistogramJson.settings(each.json()).stream())
              .toList();
      return plan(
          new Scenario(List.of(new VmisKnown()), settings.load(published), Instant.now()),
          added,
          "default");
    }
    try (Connection connection = new Connection(cluster, settings.load())) {
      List<Document> listed = new Listing(connection.transport).all();
      return plan(connection.scenario(listed, settings, output), added, connection.namespace());
    }
  }

  private int plan(Scenario scenario, List<Document> added, String usualNamespace) {
    added.forEach(
        document -> scenario.add(document, requireNonNullElse(namespace, usualNamespace)));
    cordoned.forEach(scenario::cordon);
    removed.stream().distinct().forEach(scenario::remove);
    Forecast forecast = scenario.forecast();
    output.print(() -> Printing.of(forecast), () -> Jsons.of(forecast).encodePrettily());
    return 0;
  }
}
