package dev.berth.api;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.Pod;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * An init container that lists the GPUs that it sees in its termination message. The kubelet puts
 * that in the pod's status, so the pod needs no token and no JVM, and the image only a shell.
 */
public final class GpuProbe {
  public static final String NAME = "report-gpu";

  /** Where GKE mounts the driver. It sets no path to it. */
  public static final String GKE_DRIVER = "/usr/local/nvidia";

  public static final List<String> COMMAND =
      List.of(
          "sh",
          "-c",
          """
      exec >/dev/termination-log 2>&1
      export PATH="$PATH:%1$s/bin" LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}%1$s/lib64"
      exec nvidia-smi --query-gpu=uuid --format=csv,noheader
      """
              .formatted(GKE_DRIVER));

  private static final int MAX_OUTPUT = 200;

  /** How it ended. */
  public record Result(int exitCode, String output) {
    /** Nothing unless it saw exactly one GPU. */
    public Optional<String> gpuId() {
      List<String> ids =
          output.lines().map(String::strip).filter(line -> line.matches("GPU-[\\w-]+")).toList();
      return exitCode == 0 && ids.size() == 1 ? Optional.of(ids.get(0)) : Optional.empty();
    }

    /** What went wrong, if there is no {@link #gpuId}. */
    public String problem() {
      String line = output.strip().replaceAll("\\s+", " ");
      return (exitCode == 0
              ? "does not see exactly one GPU"
              : "could not run nvidia-smi (exit code " + exitCode + ")")
          + (line.isEmpty() ? "" : ": " + line.substring(0, Math.min(line.length(), MAX_OUTPUT)));
    }
  }

  private GpuProbe() {}

  public static boolean isIn(Pod pod) {
    return pod.getSpec().getInitContainers().stream().anyMatch(init -> NAME.equals(init.getName()));
  }

  /** Nothing until it has ended. While it waits to be started again, its last end counts. */
  public static Optional<Result> result(Pod pod) {
    return Stream.ofNullable(pod.getStatus())
        .flatMap(status -> Stream.ofNullable(status.getInitContainerStatuses()))
        .flatMap(List::stream)
        .filter(status -> NAME.equals(status.getName()))
        .flatMap(
            status ->
                Stream.concat(
                    Stream.ofNullable(status.getState()), Stream.ofNullable(status.getLastState())))
        .flatMap(state -> Stream.ofNullable(state.getTerminated()))
        .findFirst()
        .map(
            end ->
                new Result(
                    requireNonNullElse(end.getExitCode(), 1),
                    requireNonNullElse(end.getMessage(), "")));
  }
}
