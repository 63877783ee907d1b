package dev.berth.testing;

import dev.berth.testing.FaultProxy.Call;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The state of a {@link FaultProxy}'s watches. Used only on the proxy's event loop. */
final class FaultWatches {
  private final Set<Runnable> closers = new HashSet<>();
  private final List<Runnable> backlog = new ArrayList<>();
  private final Map<String, Long> firstListSinceCut = new HashMap<>();
  private boolean paused;
  private boolean cut;
  private boolean everCut;

  void opened(Runnable closer) {
    if (cut) {
      closer.run();
    } else {
      closers.add(closer);
    }
  }

  void closed(Runnable closer) {
    closers.remove(closer);
  }

  void deliver(Runnable event) {
    if (paused) {
      backlog.add(event);
    } else {
      event.run();
    }
  }

  void pause() {
    paused = true;
  }

  void resume() {
    paused = false;
    backlog.forEach(Runnable::run);
    backlog.clear();
  }

  void cut() {
    cut = true;
    everCut = true;
    backlog.clear();
    List.copyOf(closers).forEach(Runnable::run);
    closers.clear();
  }

  void restore() {
    cut = false;
    firstListSinceCut.clear();
  }

  boolean refuses(Call call) {
    return cut && (call.isWatch() || call.isList());
  }

  void listed(Call call, String version) {
    firstListSinceCut.merge(call.path(), Long.parseLong(version), Math::min);
  }

  /** As if etcd had been compacted during the cut: only what was listed since can be resumed. */
  boolean isExpired(Call watch) {
    long from = watch.parameter("resourceVersion").map(Long::parseLong).orElse(0L);
    return everCut
        && from != 0
        && from < firstListSinceCut.getOrDefault(watch.path(), Long.MAX_VALUE);
  }
}
