package dev.berth.cli;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.model.Key;
import dev.berth.core.report.Explanation;
import dev.berth.kube.json.Jsons;
import dev.berth.kube.manifests.InputException;
import dev.berth.kube.manifests.Scenario;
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
  /**
   * By what kubectl also takes for them. Any other kind is known by its name, with or without an s.
   */
  private static final Map<String, String> SHORT_NAMES =
      Map.of(
          "po",
          "pod",
          "(gpu|g)claim",
          "claim",
          "gpugang",
          "gang",
          "deploy",
          "deployment",
          "sts",
          "statefulset",
          "rs",
          "replicaset",
          "ds",
          "daemonset",
          "cj",
          "cronjob",
          "lws",
          "leaderworkerset",
          "vmi|virtualmachine(instance)?",
          "vm");

  @Parameters(
      paramLabel = "KIND/NAME",
      arity = "1..2",
      description =
          "The kind is pod, claim, gang, vm, or any owner of pods, such as deployment or jobset.")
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
    if (!written.contains("/") || name.isEmpty() || word.isEmpty()) {
      throw new InputException(
          "\"" + written + "\" must be KIND/NAME, such as pod/train-0 or deployment/web");
    }
    String kind =
        SHORT_NAMES.entrySet().stream()
            .filter(each -> word.matches("(" + each.getKey() + ")s?"))
            .map(Map.Entry::getValue)
            .findFirst()
            .orElse(word.replaceFirst("s$", ""));
    try (Connection connection = new Connection(cluster, settings.load())) {
      Key key = new Key(requireNonNullElse(namespace, connection.namespace()), name);
      Scenario scenario = connection.widest(key.namespace(), settings, output);
      Explanation why =
          scenario
              .survey()
              .explain(kind, key, scenario.reach() == Scenario.Reach.CLUSTER)
              .orElseThrow(
                  () ->
                      new CommandFailure(
                          "there is no %s %s in the namespace %s"
                              .formatted(kind, name, key.namespace())));
      output.print(() -> Printing.of(why, Instant.now()), () -> Jsons.of(why));
      return 0;
    }
  }
}
