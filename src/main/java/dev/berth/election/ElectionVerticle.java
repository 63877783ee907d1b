package dev.berth.election;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.bus.Addresses;
import dev.berth.bus.Bus;
import dev.berth.core.model.Key;
import dev.berth.core.model.Stored;
import dev.berth.core.model.cluster.LeaseFact;
import dev.berth.kube.calls.Leases;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.KubeApi;
import dev.berth.kube.client.Reply;
import dev.berth.kube.client.Transport;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.smallrye.mutiny.Uni;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.VerticleBase;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Stands for election. It learns of the Lease from intake's watch, so a handover takes no poll. */
public final class ElectionVerticle extends VerticleBase {
  private static final Logger LOG = LoggerFactory.getLogger(ElectionVerticle.class);
  private static final int RENEWALS_PER_LEASE = 6;
  private static final long RETRY_MILLIS = 500;

  /** What a leader does. */
  public interface Office {
    /** Starts the work. A failure ends the term. */
    Future<?> take(Term term);

    /** Stops it. Completes when no write is in flight, or waiting for one is of no use. */
    Future<?> leave();
  }

  private final Bus bus;
  private final Transport transport;
  private final Key key;
  private final Duration duration;
  private final String identity;
  private final Office office;

  private @Nullable KubeApi api;
  private @Nullable LeaseFact lease;

  /** When the Lease was last seen to change, by this machine's own clock. */
  private long changedAt;

  private @Nullable Term term;

  /** The version of the Lease that this process found when it started; null until then. */
  private @Nullable String inherited;

  /** It outlasts a restore of etcd, so that a write from before that stays late. */
  private int highestTerm;

  /** Whether a write is in flight. Its end sets the timer. */
  private boolean busy;

  /** Whether the last term's work is still being stopped. The end of that sets the timer too. */
  private boolean leaving;

  private boolean resigned;
  private long timer = -1;
  private long watchdog = -1;
  private String lastProblem = "";

  /** Two processes may share an identity only if the first has ended. */
  public ElectionVerticle(
      Bus bus, Transport transport, Key key, Duration duration, String identity, Office office) {
    this.bus = bus;
    this.transport = transport;
    this.key = key;
    this.duration = duration;
    this.identity = identity;
    this.office = office;
  }

  @Override
  public Future<?> start() {
    api = KubeApi.background(transport, context, 1);
    bus.listen(Addresses.START_OVER, this::startOver);
    bus.listen(
        Addresses.LEASE,
        seen -> {
          see(seen.orElse(null));
          inherited = requireNonNullElse(inherited, seen.map(LeaseFact::version).orElse(""));
          if (term == null) {
            advance();
          } else if (!isOurs(term)) {
            lose("another has taken the Lease");
          }
        });
    return Future.succeededFuture();
  }

  /** What is known of the Lease may be from a state that etcd no longer has. */
  private void startOver(String why) {
    lease = null;
    if (term == null) {
      later(RETRY_MILLIS);
    }
    lose(why);
  }

  /** Stops leading, and gives the Lease up so that a standby need not wait for it to run out. */
  public Future<?> resign() {
    Promise<Void> done = Promise.promise();
    context.runOnContext(
        nothing -> {
          resigned = true;
          Term last = term;
          term = null;
          if (last == null) {
            done.complete();
          } else {
            last.end();
            office
                .leave()
                .onComplete(left -> giveUp(last).subscribe().with(gone -> done.complete()));
          }
        });
    return done.future();
  }

  private Uni<?> giveUp(Term last) {
    return read()
        .chain(() -> isOurs(last) ? write("", last.number(), false) : Uni.createFrom().item(false));
  }

  /**
   * What is due follows from the state alone, so a timer from an earlier term starts no second one.
   */
  private void advance() {
    if (busy || leaving || resigned) {
      return;
    }
    if (term == null) {
      stand();
    } else {
      renew(term);
    }
  }

  private void stand() {
    boolean free =
        lease == null
            || lease.holder().isEmpty()
            || lease.holder().equals(identity)
            || (lease.holder().equals(Leases.UNINSTALLED) && lease.version().equals(inherited));
    long wait =
        lease == null || free ? 0 : changedAt + lease.duration().toNanos() - System.nanoTime();
    if (wait > 0) {
      say("Standing by while " + requireNonNull(lease).holder() + " holds the Lease " + key);
      later(TimeUnit.NANOSECONDS.toMillis(wait) + 1);
      return;
    }
    int number = Math.max(lease == null ? firstTerm() : lease.term() + 1, highestTerm + 1);
    long deadline = deadline();
    step(
        write(identity, number, true),
        written -> {
          if (written) {
            lead(new Term(number, deadline));
          } else {
            later(RETRY_MILLIS);
          }
        });
  }

  /**
   * It grows with time, so that terms never start over: an API server may remember a Lease that has
   * been deleted.
   */
  private static int firstTerm() {
    return (int)
        Math.max(
            1, Duration.between(Instant.parse("2026-01-01T00:00:00Z"), Instant.now()).toMinutes());
  }

  private void lead(Term won) {
    LOG.info("Leading, in term {}", won.number());
    lastProblem = "";
    term = won;
    later(duration.toMillis() / RENEWALS_PER_LEASE);
    office
        .take(won)
        .onFailure(
            failure ->
                context.runOnContext(
                    nothing -> {
                      if (won.equals(term)) {
                        lose("it could not start: " + failure.getMessage());
                      }
                    }));
    // Last, since it leaves the office at once if the term has run out already.
    guard(won);
  }

  private void renew(Term current) {
    if (!current.live() || !isOurs(current)) {
      lose("the Lease could not be renewed in time");
      return;
    }
    long deadline = deadline();
    step(
        write(identity, current.number(), false),
        written -> {
          if (written) {
            current.extendTo(deadline);
          }
          later(
              written && current.equals(term)
                  ? duration.toMillis() / RENEWALS_PER_LEASE
                  : RETRY_MILLIS);
        });
  }

  /** A renewal that hangs must not keep this replica calling itself the leader. */
  private void guard(Term watched) {
    vertx.cancelTimer(watchdog);
    if (watched.equals(term) && watched.live()) {
      long millis = Math.max(1, TimeUnit.NANOSECONDS.toMillis(watched.nanosLeft()) + 1);
      watchdog = vertx.setTimer(millis, id -> guard(watched));
    } else if (watched.equals(term)) {
      lose("the Lease could not be renewed in time");
    }
  }

  private void lose(String why) {
    Term last = term;
    if (last != null) {
      LOG.warn("No longer leading: {}", why);
      last.end();
      term = null;
      leaving = true;
      office
          .leave()
          .onComplete(
              left ->
                  context.runOnContext(
                      nothing -> {
                        leaving = false;
                        later(RETRY_MILLIS);
                      }));
    }
  }

  /** Writes stop a third of the Lease's time before anyone else may take it. */
  private long deadline() {
    return System.nanoTime() + duration.toNanos() / 3 * 2;
  }

  private void step(Uni<Boolean> write, Consumer<Boolean> then) {
    busy = true;
    write
        .subscribe()
        .with(
            written -> {
              busy = false;
              if (!resigned) {
                then.accept(written);
              }
            });
  }

  private Uni<Boolean> write(String holder, int number, boolean acquires) {
    Call call =
        Leases.write(
            key, lease == null ? null : lease.version(), holder, duration, number, acquires);
    return requireNonNull(api)
        .send(call)
        .chain(
            reply -> {
              if (reply.ok()) {
                see(Leases.read(reply.as(GenericKubernetesResource.class)));
                return Uni.createFrom().item(true);
              }
              if (!reply.conflict()) {
                say("Cannot write the Lease " + key + ": " + reply.message());
              }
              return read().replaceWith(false);
            });
  }

  private Uni<Reply> read() {
    String known = lease == null ? "" : lease.version();
    return requireNonNull(api)
        .send(Leases.get(key))
        .invoke(
            reply -> {
              if (reply.ok() || reply.notFound()) {
                LeaseFact now =
                    reply.ok() ? Leases.read(reply.as(GenericKubernetesResource.class)) : null;
                if (now != null && lease != null && Stored.isOlder(now.version(), known)) {
                  lease = null;
                  bus.send(
                      Addresses.RELIST,
                      "the API server has gone back to an older state of the Lease");
                }
                see(now);
              }
            });
  }

  /** The watch can be behind the reply to a write. */
  private void see(@Nullable LeaseFact now) {
    if (now == null || lease == null || Stored.isOlder(lease.version(), now.version())) {
      lease = now;
      highestTerm = Math.max(highestTerm, now == null ? 0 : now.term());
      changedAt = System.nanoTime();
    }
  }

  private boolean isOurs(Term own) {
    return lease != null && lease.holder().equals(identity) && lease.term() == own.number();
  }

  private void later(long millis) {
    vertx.cancelTimer(timer);
    timer = vertx.setTimer(Math.max(1, millis), id -> advance());
  }

  private void say(String problem) {
    if (!problem.equals(lastProblem)) {
      lastProblem = problem;
      LOG.info("{}", problem);
    }
  }
}
