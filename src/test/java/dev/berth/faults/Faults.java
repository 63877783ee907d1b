package dev.berth.faults;

import static dev.berth.testing.TestCluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.sandbox.autoscaler.PretendAutoscaler;
import dev.berth.testing.Dra;
import dev.berth.testing.Etcd;
import dev.berth.testing.Fault;
import dev.berth.testing.FaultProxy;
import dev.berth.testing.OtherWebhook;
import dev.berth.testing.OtherWebhook.Act;
import dev.berth.testing.OwnSandbox;
import dev.berth.testing.TestNode;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;

/**
 * Two replicas behind proxies, and what can be done to them. The first is never killed, so that its
 * heap can be followed.
 */
final class Faults implements AutoCloseable {
  enum Kind {
    KILL,
    PAUSE,
    RESTART_API,
    COMPACT,
    CUT_WATCHES,
    CONFLICT,
    THROTTLE,
    ERROR,
    LOSE_REPLY,
    ALTER,
    REFUSE,
    HANG
  }

  private static final int CALLS_PER_FAULT = 12;

  final List<Replica> replicas = new ArrayList<>();
  private final List<FaultProxy> proxies = new ArrayList<>();
  private final OwnSandbox own;
  private final Front front;
  private final OtherWebhook webhook;
  private final PretendAutoscaler autoscaler;

  Faults(OwnSandbox own, Path dir) throws IOException {
    this.own = own;
    webhook = new OtherWebhook(own.sandbox, 3);
    front = new Front(own.sandbox.webhookPort());
    autoscaler = new PretendAutoscaler(own.admin, "karpenter", Duration.ofSeconds(3));
    for (int i = 0; i < 2; i++) {
      proxies.add(FaultProxy.start(own.sandbox.berthKubeconfig()).unrecorded());
      // Short, so that a node that a fault has made Berth avoid comes back within the run.
      replicas.add(
          new Replica(
              own,
              dir,
              proxies.get(i).kubeconfig(),
              TestNode.LEVELS,
              Dra.SETTING,
              "leaderElection.leaseDuration=6s",
              "gangs.holdAfter=5s",
              "fairness.minRunTime=0s",
              "fairness.recordEvery=5s",
              "reservation.avoidFor=1s",
              "autoscaling.provider=karpenter",
              "autoscaling.delay=2s",
              "binder.maxRetryDelay=4s"));
    }
  }

  void start() {
    replicas.forEach(Replica::start);
    front.pointAt(replicas.get(0).webhookPort);
  }

  void inject(Kind kind, long seed) {
    switch (kind) {
      case KILL -> kill();
      case PAUSE -> pause(leader());
      // A ReplicaSet stops making pods if one comes and goes while its controller's watch is down.
      case RESTART_API -> own.sandbox.restartAllButEtcd();
      case COMPACT -> compact();
      case CUT_WATCHES -> cutWatches(leader());
      case CONFLICT ->
          spoil(Fault.status(409), seed, call -> call.body().contains("resourceVersion"));
      case THROTTLE -> spoil(Fault.status(429), seed, call -> true);
      case ERROR -> spoil(Fault.status(500), seed, call -> true);
      case ALTER ->
          interfere(
              seed,
              Act.DROP_LABELS,
              Act.DROP_ANNOTATIONS,
              Act.DROP_MEMBERSHIP,
              Act.DROP_PIN,
              Act.KEEP_GATE,
              Act.UNDO_ALL);
      case REFUSE -> interfere(seed, Act.REFUSE);
      case HANG -> interfere(seed, Act.HANG);
      case LOSE_REPLY -> spoil(Fault.loseReply(), seed, call -> !call.method().equals("GET"));
    }
  }

  void clear() {
    proxies.forEach(FaultProxy::clear);
    webhook.does(pod -> Act.NOTHING);
  }

  private void kill() {
    if (leader() == 0) {
      pause(0);
    }
    replicas.get(1).jar().kill();
    awaitLeader(0);
    replicas.get(1).start();
  }

  private void pause(int replica) {
    front.pointAt(replicas.get(1 - replica).webhookPort);
    replicas.get(replica).signal("STOP");
    try {
      awaitLeader(1 - replica);
    } finally {
      replicas.get(replica).signal("CONT");
    }
    front.pointAt(replicas.get(0).webhookPort);
  }

  private void cutWatches(int replica) {
    proxies.get(replica).cutWatches();
    eventually(() -> assertThat(replicas.get(replica).get("/readyz")).startsWith("503"));
    proxies.get(replica).restoreWatches();
  }

  /** One in four calls, so that each step of a flow gets its turn. */
  private void spoil(Fault fault, long seed, Predicate<FaultProxy.Call> eligible) {
    Random random = new Random(seed);
    proxies
        .get(leader())
        .on(
            call -> !call.isWatch() && eligible.test(call) && random.nextInt(4) == 0,
            fault,
            CALLS_PER_FAULT);
  }

  private void interfere(long seed, Act... acts) {
    Random random = new Random(seed);
    AtomicInteger left = new AtomicInteger(CALLS_PER_FAULT);
    webhook.does(
        pod ->
            random.nextInt(4) == 0 && left.getAndDecrement() > 0
                ? acts[random.nextInt(acts.length)]
                : Act.NOTHING);
  }

  private void compact() {
    String revision = own.admin.namespaces().list().getMetadata().getResourceVersion();
    try (Etcd etcd = new Etcd(own)) {
      etcd.compact(revision);
    }
  }

  int leader() {
    AtomicInteger leader = new AtomicInteger();
    eventually(
        () -> {
          leader.set(replicas.get(0).holdsTheLease() ? 0 : 1);
          assertThat(replicas.get(leader.get()).get("/metrics")).contains("berth_leader 1.0");
        });
    return leader.get();
  }

  private void awaitLeader(int replica) {
    eventually(
        () -> assertThat(replicas.get(replica).get("/metrics")).contains("berth_leader 1.0"));
  }

  @Override
  public void close() {
    autoscaler.close();
    replicas.forEach(Replica::close);
    proxies.forEach(FaultProxy::close);
    front.close();
    webhook.close();
  }
}
