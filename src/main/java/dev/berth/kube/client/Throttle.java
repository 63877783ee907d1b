package dev.berth.kube.client;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;

/**
 * Paces calls, for each kind of object apart as Kubernetes' own client does. Safe on any thread.
 */
final class Throttle {
  private final long nanosPerCall;
  private final long burstNanos;

  /** By resource, the time at which all calls so far would have been made at the steady rate. */
  private final Map<String, Long> caughtUpAt = new ConcurrentHashMap<>();

  /** A rate of zero is no limit. */
  Throttle(int perSecond, int burst) {
    nanosPerCall = perSecond == 0 ? 0 : TimeUnit.SECONDS.toNanos(1) / perSecond;
    burstNanos = nanosPerCall * burst;
  }

  /** Counts a call, and says how many nanoseconds it must wait. */
  long delay(Call call, long now) {
    if (nanosPerCall == 0) {
      return 0;
    }
    String resource =
        call.path()
            .replaceFirst("/namespaces/[^/]+", "")
            .replaceFirst("^/(?:api|apis/[^/]+)/[^/]+/([^/?]+).*", "$1");
    long end =
        caughtUpAt.merge(
            resource, now + nanosPerCall, (last, unused) -> Math.max(last, now) + nanosPerCall);
    return Math.max(0, end - burstNanos - now);
  }
}
