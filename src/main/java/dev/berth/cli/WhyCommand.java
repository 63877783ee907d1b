package dev.berth.cli;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.model.Key;
import dev.berth.core.report.Explanation;
import dev.berth.kube.json.Jsons;
import dev.berth.kube.manifests.Document;
import dev.berth.kube.manifests.InputException;
import dev.berth.plan.Listing;
import dev.berth.plan.Printing;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "why",
    mixinStandardHelpOptions = true,
    description = "Says why something waits, who holds what it needs, and what would let it in.")
final class WhyCommand implements Callable<Integer> {
  private static final Map<String, String> KINDS =
      Map.of(
          "po|pods?",
          "pod",
          "(gpu|g)?claims?",
          "claim",
          "(gpu)?gangs?",
          "gang",
          "jobs?",
          "job",
          "deploy(ments?)?",
          "deployment",
          "sts|statefulsets?",
          "statefulset",
          "vmi?s?|virtualmachine(instance)?s?",
          "vm");

  @Parameters(
      paramLabel = "KIND/NAME",
      arity = "1..2",
      description = "The kind is pod, claim, gang, job, deployment, statefulset or vm.")
  List<String> subject = new ArrayList<>();

  @Option(
      names = {"-n", "--namespace"},
      paramLabel = "NS",
      description = "Default: that of the kubeconfig's context.")
  @Nullable String namespace;

  @Mixin OutputOptions output = new OutputOptions();
  @Mixin SettingsOptions settings = new SettingsOptions();
  @Mixin ClusterOptions cluster = new ClusterOptions();

  @Override
  public Integer call() {
    String written = String.join("/", subject);
    String word = written.replaceFirst("[./].*", "").toLowerCase(Locale.ROOT);
    String name = written.substring(written.indexOf('/') + 1);
    String kind =
        KINDS.entrySet().stream()
            .filter(each -> word.matches(each.getKey()) && written.contains("/") && !name.isEmpty())
            .map(Map.Entry::getValue)
            .findFirst()
            .orElseThrow(
                () ->
                    new InputException(
                        "\""
                            + written
                            + "\" must be such as pod/NAME; the kinds are pod, claim, gang, job, deployment, statefulset and vm"));
    try (Connection connection = new Connection(cluster, settings.load())) {
      Key key = new Key(requireNonNullElse(namespace, connection.namespace()), name);
      Listing listing = new Listing(connection.transport);
      List<Document> documents;
      boolean whole = true;
      try {
        documents = listing.all();
      } catch (Listing.ForbiddenException asATenant) {
        documents = listing.within(key.namespace());
        whole = false;
      }
      Explanation why =
          connection
              .scenario(documents, settings, output)
              .survey()
              .explain(kind, key, whole)
              .orElseThrow(
                  () ->
                      new CommandFailure(
                          "there is no %s %s in the namespace %s"
                              .formatted(kind, name, key.namespace())));
      output.print(() -> Printing.of(why, Instant.now()), () -> Jsons.of(why).encodePrettily());
      if (!whole) {
        output.remark(
            "This is the stored condition. Holders and remedies need the right to read the whole cluster.");
      }
      return 0;
    }
  }
}
