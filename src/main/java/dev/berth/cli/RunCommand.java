package dev.berth.cli;

import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
    name = "run",
    mixinStandardHelpOptions = true,
    description = "Runs the controller until it is stopped.")
final class RunCommand implements Callable<Integer> {
  private static final Logger LOG = LoggerFactory.getLogger(RunCommand.class);

  @Mixin SettingsOptions settings = new SettingsOptions();
  @Mixin ClusterOptions cluster = new ClusterOptions();

  @Override
  public Integer call() {
    return serve(() -> Controller.start(settings.load(), cluster.kubeconfig, cluster.context));
  }

  /** Runs a controller until a signal comes. */
  static int serve(Supplier<Controller> start) {
    ContainerLimits.warnIfLow();
    try (Termination termination = new Termination();
        Controller controller = start.get()) {
      CompletableFuture.anyOf(controller.synced(), termination.requested()).join();
      if (!termination.requested().isDone()) {
        LOG.info("Ready; metrics and health are on port {}", controller.httpPort());
      }
      termination.requested().join();
      return 0;
    }
  }
}
