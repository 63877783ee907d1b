package dev.berth.cli;

import dev.berth.api.KueueNames;
import dev.berth.core.model.ObjectKind;
import dev.berth.importing.Importer;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.json.Jsons;
import dev.berth.kube.manifests.Document;
import dev.berth.plan.Listing;
import dev.berth.plan.ManifestFiles;
import dev.berth.plan.Table;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "import",
    mixinStandardHelpOptions = true,
    description =
        "Prints GPUClasses for the nodes' GPUs, and GPUBudgets for Kueue's and KAI's queues and for ResourceQuotas. It changes nothing.")
final class ImportCommand implements Callable<Integer> {
  @Option(
      names = {"-f", "--filename"},
      paramLabel = "FILE",
      description =
          "Read this and not the cluster: a YAML or JSON file, a folder of them, or - for stdin.")
  List<String> files = new ArrayList<>();

  @Option(
      names = {"-R", "--recursive"},
      description = "Read the folders in a folder too.")
  boolean recursive;

  @Mixin OutputOptions output = new OutputOptions();
  @Mixin SettingsOptions settings = new SettingsOptions();
  @Mixin ClusterOptions cluster = new ClusterOptions();

  @Override
  public Integer call() {
    Importer.Imported imported =
        files.isEmpty()
            ? ofCluster()
            : Importer.from(
                files.stream()
                    .flatMap(file -> ManifestFiles.read(file, recursive, System.in).stream())
                    .toList(),
                settings.load().gpuResources());
    output.print(
        () -> imported.objects().stream().map(Jsons::yaml).collect(Collectors.joining()),
        () -> JsonObject.of("apiVersion", "v1", "kind", "List", "items", imported.objects()));
    if (!imported.notes().isEmpty()) {
      output.remark("Not carried over, or left for you to do:");
      imported.notes().forEach(note -> output.remark("  - " + Table.printable(note)));
    }
    if (imported.objects().isEmpty()) {
      output.remark(
          "There is nothing to import: no node without a class names the model of its GPUs, and no queue or ResourceQuota without a budget limits any.");
    }
    return 0;
  }

  private Importer.Imported ofCluster() {
    try (Connection connection = new Connection(cluster, settings.load())) {
      Listing listing = new Listing(connection.transport);
      List<Document> documents = new ArrayList<>();
      Importer.KINDS.forEach(
          type ->
              documents.addAll(
                  type.group().equals(KueueNames.GROUP)
                      ? listing.of(type, "v1beta1", "v1alpha1")
                      : listing.of(type)));
      documents.addAll(
          Importer.needsPods(documents) ? listing.of(ApiType.of(ObjectKind.POD)) : List.of());
      return Importer.from(documents, connection.settings(settings).gpuResources());
    }
  }
}
