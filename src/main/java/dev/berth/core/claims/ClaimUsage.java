package dev.berth.core.claims;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Ref;
import dev.berth.core.model.Resources;
import dev.berth.core.model.claim.ClaimPhase;
import dev.berth.core.model.claim.ClaimStatus;
import dev.berth.core.model.claim.Rejection;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.device.HeldDevices;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * What a claim takes. While a change is unwritten it takes what both its old and its new status do,
 * so nothing is placed on units that the change has yet to free.
 *
 * @param resource null while its class is missing
 * @param dra whether its class has DRA devices
 * @param nodes where it takes units
 * @param near those, and the node that it was lost on
 * @param user whose pods its units stand in for
 */
record ClaimUsage(
    String className,
    @Nullable String resource,
    int count,
    long unitSize,
    boolean dra,
    Set<String> nodes,
    Set<String> near,
    boolean charged,
    @Nullable String user,
    ClaimPhase phase,
    Set<String> rejected) {

  static ClaimUsage of(Claim claim, @Nullable ClassSpec gpuClass) {
    ClaimStatus stored = claim.fact.status();
    ClaimStatus decided = claim.status;
    // Once Berth has let go of it, only others' finalizers keep it.
    boolean over = claim.fact.terminating() && !claim.fact.isProtected() && stored.user() == null;
    Ref user = stored.user() != null ? stored.user() : decided.user();
    return new ClaimUsage(
        claim.className(),
        gpuClass == null ? null : gpuClass.resource(),
        claim.count(),
        gpuClass == null ? Charge.WHOLE : gpuClass.unitSize(),
        gpuClass != null && gpuClass.dra() != null,
        over ? Set.of() : present(stored.boundTo(), decided.boundTo()),
        present(stored.node(), decided.node()),
        !over && (stored.phase().charged() || decided.phase().charged()),
        user == null ? null : user.uid(),
        decided.phase(),
        decided.rejections().stream().map(Rejection::node).collect(Collectors.toUnmodifiableSet()));
  }

  /** Its ledger entry on a node; null if it takes nothing there. */
  @Nullable Usage on(String node, String id, Holder holder) {
    if (resource == null || !nodes.contains(node)) {
      return null;
    }
    Resources units = Resources.of(resource, count);
    Usage usage = Usage.onNode(id, holder, node, units);
    return dra
        ? usage.holding(HeldDevices.of(new HeldDevices.OfClass(className, count, user), units))
        : usage;
  }

  /** What it costs while it is charged. */
  Charge charge() {
    return Charge.ofUnits(requireNonNullElse(resource, ""), List.of(className), count, unitSize);
  }

  private static Set<String> present(@Nullable String first, @Nullable String second) {
    if (first == null || second == null || first.equals(second)) {
      String only = first != null ? first : second;
      return only == null ? Set.of() : Set.of(only);
    }
    return Set.of(first, second);
  }
}
