package dev.berth.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Starts programs, and sees to it that none outlives the sandbox. */
final class Children implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Children.class);

  // No shutdown hook runs after kill -9, but the pipe to this script closes. Each line that it
  // reads is the whole list of live children, so that it never kills a reused process id.
  private static final String REAPER =
      "trap '' INT TERM HUP; while read -r line; do pids=$line; done; kill -9 $pids";

  private final Path logs;
  private final Process reaper;
  private final List<Child> started = new ArrayList<>();
  private boolean closed;

  Children(Path logs) throws IOException {
    this.logs = logs;
    this.reaper =
        new ProcessBuilder("/bin/sh", "-c", REAPER)
            .redirectOutput(Redirect.DISCARD)
            .redirectError(Redirect.DISCARD)
            .start();
  }

  /** Starts a program with exactly the given environment. */
  synchronized Child start(String name, List<String> command, Map<String, String> env) {
    if (closed) {
      throw new SandboxException("The sandbox was stopped while it started.");
    }
    Path log = logs.resolve(name + ".log");
    ProcessBuilder builder =
        new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile());
    builder.environment().clear();
    builder.environment().putAll(env);
    try {
      Child child = new Child(name, builder.start(), log);
      started.add(child);
      tellReaper();
      var unused = child.process().onExit().thenRun(this::tellReaper);
      child.process().getOutputStream().close();
      return child;
    } catch (IOException e) {
      throw new SandboxException("Cannot start " + name + ": " + e.getMessage(), e);
    }
  }

  private synchronized void tellReaper() {
    if (closed) {
      return;
    }
    String pids =
        started.stream()
            .map(Child::process)
            .filter(Process::isAlive)
            .map(process -> Long.toString(process.pid()))
            .collect(Collectors.joining(" ", "", "\n"));
    try {
      reaper.getOutputStream().write(pids.getBytes(UTF_8));
      reaper.getOutputStream().flush();
    } catch (IOException e) {
      LOG.debug("The reaper is gone; children will outlive a kill -9", e);
    }
  }

  /** Kills without grace: the state is thrown away, and an API server drains for a minute. */
  static void kill(Process process) {
    List<ProcessHandle> descendants = process.descendants().toList();
    process.destroyForcibly();
    descendants.forEach(ProcessHandle::destroyForcibly);
    try {
      process.waitFor();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  @Override
  public synchronized void close() {
    closed = true;
    kill(reaper);
    started.forEach(child -> kill(child.process()));
  }
}
