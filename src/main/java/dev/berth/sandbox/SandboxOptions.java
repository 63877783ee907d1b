package dev.berth.sandbox;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/**
 * How to start a sandbox.
 *
 * @param dir where its state goes
 * @param webhook whether the API server calls Berth's webhooks
 * @param gpuResources the resources whose pods go to the webhook
 * @param featureGates for the API server, the scheduler and the controller manager, as
 *     NAME=true,...; may be empty
 * @param env stands in for the process environment: {@code PATH}, {@code BERTH_K8S_BIN}, {@code
 *     HOME} and {@code XDG_CACHE_HOME} are read, and {@code GOGC} is passed on to the control plane
 */
public record SandboxOptions(
    Path dir,
    boolean webhook,
    List<String> gpuResources,
    Map<String, String> env,
    String featureGates) {

  public SandboxOptions {
    gpuResources = List.copyOf(gpuResources);
    env = Map.copyOf(env);
  }

  public SandboxOptions(
      Path dir, boolean webhook, List<String> gpuResources, Map<String, String> env) {
    this(dir, webhook, gpuResources, env, "");
  }

  public static Path defaultDir(Map<String, String> env) {
    return cacheDir(env).resolve("sandbox");
  }

  static Path cacheDir(Map<String, String> env) {
    String xdg = env.getOrDefault("XDG_CACHE_HOME", "");
    if (!xdg.isEmpty()) {
      return Path.of(xdg, "berth").toAbsolutePath();
    }
    String home = env.getOrDefault("HOME", "");
    return Path.of(home.isEmpty() ? System.getProperty("user.home") : home, ".cache", "berth")
        .toAbsolutePath();
  }
}
