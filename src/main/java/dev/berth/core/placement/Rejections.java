package dev.berth.core.placement;

import dev.berth.core.claims.Claim;
import dev.berth.core.claims.Index;
import dev.berth.core.facts.Ref;
import dev.berth.core.facts.Rejection;
import dev.berth.core.facts.VmFact;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Ends the rejections on claims and VMs: in time, or when their node goes or changes. */
final class Rejections {
  private final Parts parts;

  /** Ended early, and maybe still stored on some object. */
  private final Set<Rejection> forgiven = new HashSet<>();

  private final Index<String, String> vmsByNode = new Index<>();

  Rejections(Parts parts) {
    this.parts = parts;
  }

  /** Those that still hold. {@code review} runs when the next of them ends. */
  List<Rejection> current(Ref subject, List<Rejection> stored, Runnable review) {
    List<Rejection> current = current(stored);
    parts
        .timers()
        .at(
            "rejections/" + subject.uid(),
            current.stream().map(Rejection::until).min(Comparator.naturalOrder()),
            review);
    return current;
  }

  List<Rejection> current(List<Rejection> stored) {
    Instant now = parts.timers().now();
    return stored.stream()
        .filter(rejection -> now.isBefore(rejection.until()) && !forgiven.contains(rejection))
        .filter(rejection -> parts.cluster().ledger().node(rejection.node()) != null)
        .toList();
  }

  /**
   * A rejection from now. It lasts a second longer where it would equal one that was just ended.
   */
  Rejection create(String node, String reason) {
    Instant until =
        parts.timers().now().plus(parts.rules().avoidRefused()).truncatedTo(ChronoUnit.SECONDS);
    while (forgiven.contains(new Rejection(node, reason, until))
        || !until.isAfter(parts.timers().now())) {
      until = until.plusSeconds(1);
    }
    return new Rejection(node, reason, until);
  }

  /** Takes rejections that have ended off a VM. */
  void reviewVm(String uid) {
    VmFact vm = parts.users().vm(uid);
    if (vm != null) {
      List<Rejection> current = current(vm.ref(), vm.rejections(), () -> reviewVm(uid));
      vm.rejections()
          .forEach(rejection -> vmsByNode.set(rejection.node(), uid, current.contains(rejection)));
      if (!current.equals(vm.rejections())) {
        parts.out().accept(new Command.RecordRejections(vm.ref(), current));
      }
    }
  }

  /** Ends all rejections of a node. Returns the claims that had one. */
  List<Claim> forgive(String node) {
    List<Claim> claims = parts.cache().rejecting(node);
    claims.forEach(claim -> forgive(claim.status().rejections(), node));
    for (String uid : vmsByNode.get(node)) {
      VmFact vm = parts.users().vm(uid);
      vmsByNode.set(node, uid, false);
      forgive(vm == null ? List.of() : vm.rejections(), node);
      reviewVm(uid);
    }
    return claims;
  }

  private void forgive(List<Rejection> rejections, String node) {
    for (Rejection rejection : rejections) {
      if (rejection.node().equals(node) && forgiven.add(rejection)) {
        parts
            .timers()
            .after(
                Duration.between(parts.timers().now(), rejection.until()),
                () -> forgiven.remove(rejection));
      }
    }
  }
}
