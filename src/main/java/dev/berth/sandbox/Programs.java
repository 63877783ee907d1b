package dev.berth.sandbox;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.File;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Finds the control plane's programs, and installs them in the cache if one is missing. */
final class Programs {
  static final String KUBERNETES_VERSION = "1.34.3";

  static final String ETCD = "etcd";
  static final String API_SERVER = "kube-apiserver";
  static final String SCHEDULER = "kube-scheduler";
  static final String CONTROLLER_MANAGER = "kube-controller-manager";
  static final String KUBECTL = "kubectl";
  static final List<String> KUBERNETES =
      List.of(API_SERVER, SCHEDULER, CONTROLLER_MANAGER, KUBECTL);

  static final String WAY_OUT =
      "You can also set BERTH_K8S_BIN to a directory that holds etcd, "
          + String.join(", ", KUBERNETES)
          + ".";

  private static final List<String> CONDA_PACKAGES =
      List.of(
          "kubernetes-server=" + KUBERNETES_VERSION,
          "kubernetes-client=" + KUBERNETES_VERSION,
          "etcd=3.4.16");

  // A file lock keeps other processes out, but not other threads.
  private static final Object INSTALLING = new Object();

  private final Map<String, String> env;
  private final Children children;
  private final Releases releases;
  private final Consumer<String> progress;
  private final Path prefix;

  Programs(
      Map<String, String> env, Children children, Releases releases, Consumer<String> progress) {
    this.env = env;
    this.children = children;
    this.releases = releases;
    this.progress = progress;
    this.prefix = SandboxOptions.cacheDir(env).resolve("kubernetes-" + KUBERNETES_VERSION);
  }

  Path find(String name) {
    return search("BERTH_K8S_BIN", name)
        .or(() -> search("PATH", name))
        .orElseGet(() -> cached(name));
  }

  private Optional<Path> search(String variable, String name) {
    return Arrays.stream(env.getOrDefault(variable, "").split(File.pathSeparator))
        .filter(dir -> !dir.isEmpty())
        .map(dir -> Path.of(dir, name).toAbsolutePath())
        .filter(Programs::isProgram)
        .findFirst();
  }

  private static boolean isProgram(Path file) {
    return Files.isRegularFile(file) && Files.isExecutable(file);
  }

  private Path cached(String name) {
    if (!installed()) {
      try {
        installOnce();
      } catch (IOException e) {
        throw new SandboxException(
            "Cannot install the control plane in " + prefix + ": " + e + ". " + WAY_OUT, e);
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        throw new SandboxException("Interrupted while installing the control plane.", e);
      }
    }
    return bin().resolve(name);
  }

  private Path bin() {
    return prefix.resolve("bin");
  }

  /** Written last, so an install that was cut short is done again. */
  private Path receipt() {
    return prefix.resolve("installed");
  }

  private boolean installed() {
    return Files.exists(receipt()) && missing().isEmpty();
  }

  private List<String> missing() {
    return Stream.concat(Stream.of(ETCD), KUBERNETES.stream())
        .filter(name -> !isProgram(bin().resolve(name)))
        .toList();
  }

  private void installOnce() throws IOException, InterruptedException {
    Path lockFile = Files.createDirectories(SandboxOptions.cacheDir(env)).resolve("install.lock");
    synchronized (INSTALLING) {
      try (FileChannel lock = FileChannel.open(lockFile, CREATE, WRITE)) {
        if (lock.tryLock() == null) {
          progress.accept("Waiting for another sandbox to install the control plane");
          lock.lock();
        }
        if (!installed()) {
          install();
        }
      }
    }
  }

  private void install() throws IOException, InterruptedException {
    Files.deleteIfExists(receipt());
    StateDir.deleteTree(prefix);
    Optional<Path> conda =
        Stream.of("micromamba", "mamba", "conda")
            .flatMap(name -> search("PATH", name).stream())
            .findFirst();
    progress.accept(
        "Installing Kubernetes %s and etcd in %s, once, from %s"
            .formatted(
                KUBERNETES_VERSION,
                prefix,
                conda.isPresent() ? "conda-forge" : "their official releases"));
    if (conda.isPresent()) {
      installWith(conda.get());
    } else {
      releases.download(Files.createDirectories(bin()), progress);
    }
    if (!missing().isEmpty()) {
      throw new SandboxException(
          "The install in " + prefix + " lacks " + String.join(", ", missing()) + ". " + WAY_OUT);
    }
    Files.createFile(receipt());
  }

  private void installWith(Path conda) throws InterruptedException {
    List<String> command = new ArrayList<>(List.of(conda.toString(), "create", "--yes"));
    command.addAll(List.of("--prefix", prefix.toString()));
    command.addAll(List.of("--override-channels", "--channel", "conda-forge"));
    command.addAll(CONDA_PACKAGES);
    // It needs the user's proxy and certificate settings, whatever they are called.
    Map<String, String> condaEnv = new HashMap<>(System.getenv());
    condaEnv.putAll(env);
    Child installer = children.start(conda.getFileName().toString(), command, condaEnv);
    for (int seconds = 10; !installer.process().waitFor(10, TimeUnit.SECONDS); seconds += 10) {
      progress.accept("Still installing after " + seconds + " s; see " + installer.log());
    }
    if (installer.process().exitValue() != 0) {
      throw new SandboxException(installer.obituary() + "\n" + WAY_OUT);
    }
  }
}
