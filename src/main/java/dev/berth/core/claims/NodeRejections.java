package dev.berth.core.claims;

import dev.berth.core.commands.Command;
import dev.berth.core.commands.Outbox;
import dev.berth.core.filter.Cluster;
import dev.berth.core.model.Index;
import dev.berth.core.model.Reason;
import dev.berth.core.model.Ref;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.claim.Rejection;
import dev.berth.core.model.claim.VmFact;
import dev.berth.core.queue.Timers;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Ends the rejections on claims and VMs: in time, or when their node goes or changes. */
final class NodeRejections {

  private final Duration avoidFor;
  private final Cluster cluster;
  private final ClaimCache cache;
  private final ClaimUsers users;
  private final Timers timers;
  private final Outbox outbox;

  /** Ended early, and maybe still stored on some object. */
  private final Set<Rejection> forgiven = new HashSet<>();

  private final Index<String, String> vmsByNode = new Index<>();

  NodeRejections(
      Duration avoidFor,
      Cluster cluster,
      ClaimCache cache,
      ClaimUsers users,
      Timers timers,
      Outbox outbox) {
    this.avoidFor = avoidFor;
    this.cluster = cluster;
    this.cache = cache;
    this.users = users;
    this.timers = timers;
    this.outbox = outbox;
  }

  /** Those that still hold. {@code review} runs when the next of them ends. */
  List<Rejection> current(Ref subject, List<Rejection> stored, Runnable review) {
    List<Rejection> current = current(stored);
    timers.at(
        "rejections/" + subject.uid(),
        current.stream().map(Rejection::until).min(Comparator.naturalOrder()),
        review);
    return current;
  }

  List<Rejection> current(List<Rejection> stored) {
    Instant now = timers.now();
    return stored.stream()
        .filter(rejection -> now.isBefore(rejection.until()) && !forgiven.contains(rejection))
        .filter(rejection -> cluster.node(rejection.node()) != null)
        .toList();
  }

  /**
   * A rejection from now. It lasts a second longer where it would equal one that was just ended.
   */
  Rejection create(String node, String reason) {
    Instant until = timers.now().plus(avoidFor).truncatedTo(ChronoUnit.SECONDS);
    while (forgiven.contains(new Rejection(node, reason, until)) || !until.isAfter(timers.now())) {
      until = until.plusSeconds(1);
    }
    return new Rejection(node, reason, until);
  }

  static WaitingCondition describe(Rejection rejection) {
    return Reason.NODE_REJECTED.because(
        "node %s is avoided until %s, because the scheduler refused a pod there: %s"
            .formatted(rejection.node(), rejection.until(), rejection.reason()));
  }

  /** Takes rejections that have ended off a VM. */
  void reviewVm(String uid) {
    VmFact vm = users.vm(uid);
    if (vm != null) {
      List<Rejection> current = current(vm.ref(), vm.rejections(), () -> reviewVm(uid));
      vm.rejections()
          .forEach(rejection -> vmsByNode.set(rejection.node(), uid, current.contains(rejection)));
      if (!current.equals(vm.rejections())) {
        outbox.send(new Command.RecordRejections(vm.ref(), current));
      }
    }
  }

  /** Ends all rejections of a node. Returns the claims that had one. */
  List<Claim> forgive(String node) {
    List<Claim> claims = cache.rejecting(node);
    claims.forEach(claim -> forgive(claim.status().rejections(), node));
    for (String uid : vmsByNode.get(node)) {
      VmFact vm = users.vm(uid);
      vmsByNode.set(node, uid, false);
      forgive(vm == null ? List.of() : vm.rejections(), node);
      reviewVm(uid);
    }
    return claims;
  }

  private void forgive(List<Rejection> rejections, String node) {
    for (Rejection rejection : rejections) {
      if (rejection.node().equals(node) && forgiven.add(rejection)) {
        timers.after(
            Duration.between(timers.now(), rejection.until()), () -> forgiven.remove(rejection));
      }
    }
  }
}
