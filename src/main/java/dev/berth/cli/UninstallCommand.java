package dev.berth.cli;

import static java.util.Objects.requireNonNull;

import dev.berth.setup.Uninstall;
import java.io.PrintWriter;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "uninstall",
    mixinStandardHelpOptions = true,
    description =
        "Stops Berth, and removes its webhooks, policies, gates and finalizers. Running pods are left alone.")
final class UninstallCommand implements Callable<Integer> {
  @Spec @Nullable CommandSpec spec;

  @Option(names = "--dry-run", description = "Say what would change, and change nothing.")
  boolean dryRun;

  @Mixin SettingsOptions settings = new SettingsOptions();
  @Mixin ClusterOptions cluster = new ClusterOptions();

  @Override
  public Integer call() {
    PrintWriter out = requireNonNull(spec).commandLine().getOut();
    try (Connection connection = new Connection(cluster, settings.load())) {
      new Uninstall(
              connection.transport,
              connection.settings(settings),
              dryRun,
              step -> out.println((dryRun ? "would " : "done: ") + step))
          .run()
          .forEach(out::println);
      return 0;
    } finally {
      out.flush();
    }
  }
}
