package dev.berth.cli;

import static java.util.Objects.requireNonNull;

import dev.berth.config.Settings;
import dev.berth.core.model.cluster.Autoscaler;
import dev.berth.core.model.device.DeviceDemand;
import dev.berth.sandbox.Sandbox;
import dev.berth.sandbox.SandboxOptions;
import java.io.IOException;
import java.io.PrintWriter;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "sandbox",
    mixinStandardHelpOptions = true,
    description =
        "Runs a local cluster to try Berth on: a real control plane, with simulated nodes.")
final class SandboxCommand implements Callable<Integer> {
  @Spec @Nullable CommandSpec spec;

  @Option(names = "--empty", description = "Make no nodes, tenants or workloads.")
  boolean empty;

  @Option(
      names = "--no-controller",
      description = "Run all but Berth itself: start that with `run --config DIR/berth.yaml`.")
  boolean noController;

  @Option(
      names = "--dir",
      paramLabel = "DIR",
      description = "Where state goes. Default: ~/.cache/berth/sandbox.")
  Path dir = SandboxOptions.defaultDir(System.getenv());

  @Option(
      names = "--port",
      paramLabel = "PORT",
      description = "The port of the UI and /metrics. Default: 8080.")
  int port = 8080;

  @Option(
      names = "--feature-gates",
      paramLabel = "NAME=true,...",
      description = "For the API server, the scheduler and the controller manager.")
  String featureGates = "";

  @Option(names = "--set", paramLabel = "KEY=VALUE", description = "One setting, as for `run`.")
  List<String> assignments = new ArrayList<>();

  @Override
  public Integer call() {
    if (!empty) {
      assignments.addAll(
          0,
          List.of(
              "gpuDrivers=gpu.nvidia.com=nvidia.com/gpu",
              "autoscaling.provider=cluster-autoscaler"));
    }
    List<String> given =
        Stream.concat(Stream.of("http.host=127.0.0.1", "http.port=" + port), assignments.stream())
            .toList();
    Settings asked = Settings.load(null, given);
    if (!noController) {
      requireFree(asked.http());
    }
    SandboxOptions options =
        new SandboxOptions(
            dir.toAbsolutePath().normalize(),
            asked.admission().enabled(),
            Stream.concat(
                    asked.gpuResources().stream(),
                    Stream.of(DeviceDemand.CLASS_RESOURCE).filter(all -> asked.readsDra()))
                .toList(),
            System.getenv(),
            featureGates);
    try (Termination termination = new Termination();
        Sandbox sandbox = Sandbox.start(options, this::print)) {
      Path config = options.dir().resolve("berth.yaml");
      SandboxConfig.write(config, sandbox, port, assignments);
      if (!empty) {
        sandbox.installFleet();
      }
      Optional.ofNullable(asked.autoscaling().provider())
          .map(Autoscaler::label)
          .ifPresent(sandbox::playAutoscaler);
      CompletableFuture<Object> end =
          CompletableFuture.anyOf(sandbox.failure(), termination.requested());
      if (noController) {
        runWithoutBerth(sandbox, config, end);
      } else {
        runWithBerth(sandbox, Settings.load(config, List.of()), end);
      }
      if (!termination.requested().isDone()) {
        throw new CommandFailure(sandbox.failure().join());
      }
      return 0;
    }
  }

  private void runWithBerth(Sandbox sandbox, Settings settings, CompletableFuture<Object> end) {
    try (Controller controller = Controller.start(settings, null, null)) {
      CompletableFuture.anyOf(controller.leading(), end).join();
      if (end.isDone()) {
        return;
      }
      if (!empty) {
        sandbox.installDemo();
      }
      printReady(
          sandbox,
          "The UI, signed in: http://127.0.0.1:%d/#token=%s%nMetrics: http://127.0.0.1:%1$d/metrics"
                  .formatted(controller.httpPort(), sandbox.operatorToken())
              + (empty
                  ? ""
                  : "%n%nAs a tenant who may only view the namespace research:%n  export KUBECONFIG=%s%n  The UI, in another browser profile: http://127.0.0.1:%d/#token=%s"
                      .formatted(
                          quoted(sandbox.writeTenantKubeconfig()),
                          controller.httpPort(),
                          sandbox.tenantToken())));
      end.join();
    }
  }

  private void runWithoutBerth(Sandbox sandbox, Path config, CompletableFuture<Object> end) {
    printReady(
        sandbox,
        "Start Berth with: berth run --config %s%nIts UI, signed in: http://127.0.0.1:%d/#token=%s"
            .formatted(quoted(config), port, sandbox.operatorToken()));
    end.join();
  }

  private void printReady(Sandbox sandbox, String aboutBerth) {
    print(
        """

        In another terminal:
          export KUBECONFIG=%s
          alias kubectl=%s berth=%s
          kubectl get pods -A -o wide
        %s
        Ready. Ctrl-C stops the sandbox."""
            .formatted(
                quoted(sandbox.adminKubeconfig()),
                quoted(sandbox.kubectl()),
                quoted(
                    "java -jar "
                        + quoted(Path.of(System.getProperty("java.class.path")).toAbsolutePath())),
                aboutBerth));
  }

  private void print(String text) {
    PrintWriter out = requireNonNull(spec).commandLine().getOut();
    out.println(text);
    out.flush();
  }

  /** Fails before the control plane is started, which takes seconds. */
  private static void requireFree(Settings.Listener listener) {
    try {
      new ServerSocket(listener.port(), 1, InetAddress.getByName(listener.host())).close();
    } catch (IOException e) {
      throw new CommandFailure(
          "cannot use port %d: %s; choose another with --port"
              .formatted(listener.port(), e.getMessage()));
    }
  }

  private static String quoted(Object word) {
    String text = word.toString();
    return text.matches("[\\w./-]+") ? text : "'" + text.replace("'", "'\\''") + "'";
  }
}
