package dev.berth.election;

import dev.berth.bus.Addresses;
import dev.berth.bus.Bus;
import io.vertx.core.Future;
import io.vertx.core.VerticleBase;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Leads with no Lease, for a process that has no rivals. */
public final class NoElectionVerticle extends VerticleBase {
  private static final Logger LOG = LoggerFactory.getLogger(NoElectionVerticle.class);
  private static final long RETRY_MILLIS = 1000;

  private final Bus bus;
  private final ElectionVerticle.Office office;
  private Term term = Term.endless();

  public NoElectionVerticle(Bus bus, ElectionVerticle.Office office) {
    this.bus = bus;
    this.office = office;
  }

  @Override
  public Future<?> start() {
    bus.listen(Addresses.START_OVER, why -> again(term, why));
    lead();
    return Future.succeededFuture();
  }

  @Override
  public Future<?> stop() {
    term.end();
    return Future.succeededFuture();
  }

  private void lead() {
    Term own = Term.endless();
    term = own;
    office
        .take(own)
        .onFailure(
            failure ->
                context.runOnContext(nothing -> again(own, String.valueOf(failure.getMessage()))));
  }

  private void again(Term ended, String why) {
    if (ended.live()) {
      ended.end();
      LOG.warn("Not deciding, and will start again: {}", why);
      office
          .leave()
          .onComplete(
              left -> context.runOnContext(nothing -> vertx.setTimer(RETRY_MILLIS, id -> lead())));
    }
  }
}
