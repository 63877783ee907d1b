package dev.berth.status;

import dev.berth.bus.Addresses;
import dev.berth.bus.Bus;
import dev.berth.config.Settings;
import dev.berth.core.facts.Notice;
import dev.berth.core.facts.Ref;
import dev.berth.core.placement.Command;
import dev.berth.kube.Call;
import dev.berth.kube.KubeApi;
import dev.berth.kube.Transport;
import io.vertx.core.Future;
import io.vertx.core.VerticleBase;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Turns what placement has to say into writes. A first explanation goes ahead of a refresh. */
public final class StatusVerticle extends VerticleBase {
  private static final Logger LOG = LoggerFactory.getLogger(StatusVerticle.class);

  /** Conditions are bounded by the number of objects. Events are not, so they stop here. */
  private static final int MAX_QUEUED = 200_000;

  private final Bus bus;
  private final Transport transport;
  private final int writesPerSecond;
  private long announcements;

  public StatusVerticle(Bus bus, Transport transport, Settings settings) {
    this.bus = bus;
    this.transport = transport;
    writesPerSecond = settings.api().statusWritesPerSecond();
  }

  @Override
  public Future<?> start() {
    WriteQueue queue =
        new WriteQueue(
            vertx, KubeApi.background(transport, context, WriteQueue.IN_FLIGHT), writesPerSecond);
    bus.listen(Addresses.STATUS, batch -> batch.forEach(command -> handle(command, queue)));
    return Future.succeededFuture();
  }

  private void handle(Command.ForStatus command, WriteQueue queue) {
    if (command instanceof Command.Explain explain) {
      explain(explain, queue);
    } else if (command instanceof Command.Retract retract) {
      queue.drop(retract.pod().uid());
      queue.drop(eventKey(retract.pod()));
    } else if (command instanceof Command.Announce announce) {
      if (queue.size() >= MAX_QUEUED) {
        LOG.warn(
            "Too many writes are queued to record this for {}: {}",
            announce.pod(),
            announce.message());
        return;
      }
      Call event = StatusCalls.warning(announce.pod(), announce.reason(), announce.message());
      queue.put(new Write("announcement/" + announcements++, announce.pod(), true, event, 0));
    }
  }

  private static void explain(Command.Explain explain, WriteQueue queue) {
    Ref pod = explain.pod();
    Notice notice = explain.notice();
    Write replaced = queue.pending(pod.uid());
    boolean first = explain.newReason() || notice == null || (replaced != null && replaced.first());
    queue.put(new Write(pod.uid(), pod, first, StatusCalls.waiting(pod, notice, first), 0));
    if (explain.newReason() && notice != null) {
      queue.put(
          new Write(
              eventKey(pod),
              pod,
              false,
              StatusCalls.warning(pod, notice.reason(), notice.message()),
              0));
    }
  }

  private static String eventKey(Ref pod) {
    return "event/" + pod.uid();
  }
}
