package dev.berth.placement;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.config.Settings;
import dev.berth.core.dra.DeviceSelectors;
import dev.berth.core.dra.DeviceSelectors.Verdict;
import dev.berth.core.dra.Selections.Question;
import io.vertx.core.Vertx;
import io.vertx.core.WorkerExecutor;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs device selectors on one worker thread. Namespaces take turns, so a slow selector delays its
 * own.
 */
final class SelectorRuns {
  private static final Logger LOG = LoggerFactory.getLogger(SelectorRuns.class);
  private static final long TURN_NANOS = Duration.ofMillis(20).toNanos();
  private static final int MAX_PER_TURN = 512;

  /** Takes the answers, on the caller's event loop. */
  interface Listener {
    void answered(Question question, List<Verdict> verdicts);
  }

  private final Vertx vertx;
  private final String name;
  private final Listener listener;

  /** The namespace whose turn is next comes first. */
  private Map<String, Deque<Question>> open = new LinkedHashMap<>();

  private @Nullable WorkerExecutor worker;
  private boolean running;
  private int generation;

  /** Only the worker uses it. */
  private @Nullable DeviceSelectors selectors;

  SelectorRuns(Vertx vertx, String name, Listener listener) {
    this.vertx = vertx;
    this.name = name;
    this.listener = listener;
  }

  void add(Question question) {
    open.computeIfAbsent(requireNonNullElse(question.tenant(), ""), unused -> new ArrayDeque<>())
        .add(question);
  }

  /** Forgets all questions, those under way too. */
  void clear() {
    open = new LinkedHashMap<>();
    generation++;
  }

  int size() {
    return open.values().stream().mapToInt(Deque::size).sum();
  }

  void run() {
    if (running || open.isEmpty()) {
      return;
    }
    running = true;
    Map<String, Deque<Question>> queues = open;
    int asked = generation;
    String tenant = queues.keySet().iterator().next();
    Deque<Question> queue = requireNonNull(queues.get(tenant));
    List<Question> turn = queue.stream().limit(MAX_PER_TURN).toList();
    worker = worker != null ? worker : vertx.createSharedWorkerExecutor(name, 1);
    worker
        .executeBlocking(() -> answer(turn), false)
        .otherwise(
            failure -> {
              LOG.error("Internal error while running a device selector", failure);
              return List.of(
                  Collections.<Verdict>nCopies(
                      turn.get(0).slice().devices().size(),
                      new DeviceSelectors.Unsupported("an internal error")));
            })
        .onSuccess(
            answers -> {
              running = false;
              answers.forEach(unused -> queue.remove());
              queues.remove(tenant);
              if (!queue.isEmpty()) {
                queues.put(tenant, queue);
              }
              for (int i = 0; generation == asked && i < answers.size(); i++) {
                listener.answered(turn.get(i), answers.get(i));
              }
              run();
            });
  }

  private List<List<Verdict>> answer(List<Question> questions) {
    long end = System.nanoTime() + TURN_NANOS;
    List<List<Verdict>> answers = new ArrayList<>();
    do {
      answers.add(answer(questions.get(answers.size())));
    } while (answers.size() < questions.size() && System.nanoTime() - end < 0);
    return answers;
  }

  private List<Verdict> answer(Question question) {
    selectors = selectors != null ? selectors : Settings.newSelectors();
    return question.put(selectors);
  }
}
