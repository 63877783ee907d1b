package dev.berth.testing;

import static org.awaitility.Awaitility.await;

import dev.berth.testing.FaultProxy.Call;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;

/** What a {@link FaultProxy} does to a call in place of passing it on. */
public sealed interface Fault {

  /** The call is answered with this error, and the API server never sees it. */
  static Fault status(int code) {
    return new Status(code);
  }

  /** The API server carries the call out, and the caller's connection closes with no answer. */
  static Fault loseReply() {
    return new LoseReply();
  }

  /** The call waits in the proxy until the test decides. */
  static Hold hold() {
    return new Hold();
  }

  record Status(int code) implements Fault {}

  record LoseReply() implements Fault {}

  /** The decision is made once, and also covers calls that match afterwards. */
  final class Hold implements Fault {
    private final List<Call> held = new CopyOnWriteArrayList<>();
    private final CompletableFuture<Boolean> forward = new CompletableFuture<>();

    private Hold() {}

    /** Waits until a call is held, and gives the first. */
    public Call awaitHeld() {
      await("a held call").atMost(Duration.ofSeconds(60)).until(() -> !held.isEmpty());
      return held.get(0);
    }

    public List<Call> held() {
      return List.copyOf(held);
    }

    /** Passes the calls on, even if their caller has died: that is a late write. */
    public void release() {
      forward.complete(true);
    }

    /** Closes the callers' connections. The API server never sees the calls. */
    public void drop() {
      forward.complete(false);
    }

    CompletableFuture<Boolean> take(Call call) {
      held.add(call);
      return forward;
    }
  }
}
