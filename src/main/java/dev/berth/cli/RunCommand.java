package dev.berth.cli;

import dev.berth.config.Settings;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "run",
    mixinStandardHelpOptions = true,
    description = "Runs the controller until it is stopped.")
final class RunCommand implements Callable<Integer> {
  private static final Logger LOG = LoggerFactory.getLogger(RunCommand.class);

  @Option(
      names = "--config",
      paramLabel = "FILE",
      description = "Settings that differ from the defaults, as YAML.")
  @Nullable Path config;

  @Option(
      names = "--set",
      paramLabel = "KEY=VALUE",
      description = "One setting, such as reservation.timeout=1m. A list is comma-separated.")
  List<String> assignments = new ArrayList<>();

  @Option(
      names = "--kubeconfig",
      paramLabel = "FILE",
      description = "Default: the kubeconfig setting, KUBECONFIG, ~/.kube/config or in-cluster.")
  @Nullable Path kubeconfig;

  @Option(names = "--context", paramLabel = "NAME", description = "The kubeconfig context to use.")
  @Nullable String context;

  @Override
  public Integer call() {
    try (Termination termination = new Termination();
        Controller controller =
            Controller.start(Settings.load(config, assignments), kubeconfig, context)) {
      CompletableFuture.anyOf(controller.synced(), termination.requested()).join();
      if (!termination.requested().isDone()) {
        LOG.info("Ready; metrics and health are on port {}", controller.httpPort());
      }
      termination.requested().join();
      return 0;
    }
  }
}
