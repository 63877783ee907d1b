package dev.berth.sandbox;

import java.util.ArrayDeque;
import java.util.Deque;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Closes what a sandbox opened, last first. A signal may set it off in the middle of a start. */
final class Teardown {
  private static final Logger LOG = LoggerFactory.getLogger(Teardown.class);

  private final Deque<AutoCloseable> opened = new ArrayDeque<>();
  private final Thread hook = new Thread(this::run, "sandbox-teardown");
  private volatile boolean begun;

  private Teardown() {}

  static Teardown atExit() {
    Teardown teardown = new Teardown();
    Runtime.getRuntime().addShutdownHook(teardown.hook);
    return teardown;
  }

  synchronized <T extends AutoCloseable> T add(T resource) {
    opened.push(resource);
    if (begun) {
      run();
      throw new SandboxException("The sandbox was stopped while it started.");
    }
    return resource;
  }

  boolean hasBegun() {
    return begun;
  }

  synchronized void run() {
    begun = true;
    while (!opened.isEmpty()) {
      try {
        opened.pop().close();
      } catch (Exception e) {
        LOG.warn("A part of the sandbox did not close", e);
      }
    }
    try {
      Runtime.getRuntime().removeShutdownHook(hook);
    } catch (IllegalStateException e) {
      LOG.trace("The JVM is already exiting", e);
    }
  }
}
