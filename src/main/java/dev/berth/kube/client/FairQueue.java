package dev.berth.kube.client;

import static java.util.Objects.requireNonNull;

import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Calls that wait their turn, shared out among namespaces. One namespace may use the whole limit
 * while it is alone. Its calls may then hang in a webhook, so the others get their part of the
 * limit on top of that, up to a ceiling.
 */
public final class FairQueue<T> {
  private static final class Namespace<T> {
    final Set<T> first = new LinkedHashSet<>();
    final Set<T> later = new LinkedHashSet<>();
    int inFlight;

    boolean waits() {
      return !first.isEmpty() || !later.isEmpty();
    }
  }

  private final int ceiling;
  private final Map<String, Namespace<T>> active = new HashMap<>();

  /** The namespaces that have calls waiting, in the order of their turns. */
  private final Set<String> turns = new LinkedHashSet<>();

  private int inFlight;
  private int size;

  /** Starts empty. The ceiling is four times the usual limit. */
  public FairQueue(int usualLimit) {
    ceiling = 4 * usualLimit;
  }

  /** How many calls wait. */
  public int size() {
    return size;
  }

  /** Adds a call, or moves it ahead of or behind the other kind in its namespace. */
  public void add(String namespace, T call, boolean first) {
    Namespace<T> own = active.computeIfAbsent(namespace, unused -> new Namespace<>());
    size -= (first ? own.later : own.first).remove(call) ? 1 : 0;
    size += (first ? own.first : own.later).add(call) ? 1 : 0;
    turns.add(namespace);
  }

  public void remove(String namespace, T call) {
    Namespace<T> own = active.get(namespace);
    if (own != null && (own.first.remove(call) || own.later.remove(call))) {
      size--;
      tidy(namespace, own);
    }
  }

  /** The next call that may start. It counts as in flight until {@link #done}. */
  public @Nullable T poll(int limit) {
    if (turns.isEmpty() || inFlight >= ceiling) {
      return null;
    }
    int part = Math.max(1, limit / active.size());
    String next =
        turns.stream()
            .filter(name -> namespace(name).inFlight < part)
            .findFirst()
            .orElse(inFlight < limit ? turns.iterator().next() : null);
    if (next == null) {
      return null;
    }
    Namespace<T> own = namespace(next);
    T call = (own.first.isEmpty() ? own.later : own.first).iterator().next();
    own.inFlight++;
    inFlight++;
    turns.remove(next);
    turns.add(next);
    remove(next, call);
    return call;
  }

  public void done(String namespace) {
    Namespace<T> own = namespace(namespace);
    own.inFlight--;
    inFlight--;
    tidy(namespace, own);
  }

  private Namespace<T> namespace(String name) {
    return requireNonNull(active.get(name));
  }

  private void tidy(String name, Namespace<T> own) {
    if (!own.waits()) {
      turns.remove(name);
      if (own.inFlight == 0) {
        active.remove(name);
      }
    }
  }
}
