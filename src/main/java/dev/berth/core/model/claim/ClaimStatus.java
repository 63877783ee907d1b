package dev.berth.core.model.claim;

import dev.berth.core.model.Ref;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The decisions recorded on a claim.
 *
 * @param node where it is bound, or was until it was lost
 * @param shortSince since when more has been in use on its node than the node has
 * @param idleSince since when it has been held with no user; null if it was so before Berth noted
 *     that
 */
public record ClaimStatus(
    ClaimPhase phase,
    @Nullable String node,
    @Nullable Instant boundAt,
    @Nullable Ref user,
    @Nullable Instant shortSince,
    List<Rejection> rejections,
    @Nullable Instant idleSince) {
  public static final ClaimStatus NEW =
      new ClaimStatus(ClaimPhase.NEW, null, null, null, null, List.of(), null);

  /** The node on which it takes units, if it does. */
  public @Nullable String boundTo() {
    return phase.bound() ? node : null;
  }

  public ClaimStatus in(ClaimPhase next) {
    return new ClaimStatus(
        next, node, boundAt, user, next.bound() ? shortSince : null, rejections, idleSince);
  }

  /** Bound to a node. One that already is stays as it is. */
  public ClaimStatus placedOn(String target, Instant now) {
    return target.equals(boundTo())
        ? this
        : new ClaimStatus(ClaimPhase.BOUND, target, now, user, null, rejections, idleSince)
            .usedBy(user);
  }

  /** With a user, or with none. Only a bound claim changes its phase. */
  public ClaimStatus usedBy(@Nullable Ref next) {
    ClaimPhase held = next == null ? ClaimPhase.BOUND : ClaimPhase.ATTACHED;
    return new ClaimStatus(
        phase.bound() ? held : phase, node, boundAt, next, shortSince, rejections, idleSince);
  }

  public ClaimStatus withShortSince(@Nullable Instant since) {
    return new ClaimStatus(phase, node, boundAt, user, since, rejections, idleSince);
  }

  public ClaimStatus withRejections(List<Rejection> next) {
    return new ClaimStatus(phase, node, boundAt, user, shortSince, List.copyOf(next), idleSince);
  }

  public boolean rejects(String candidate) {
    return rejections.stream().anyMatch(rejection -> rejection.node().equals(candidate));
  }

  /** With the time from which it is idle, given the status that it follows. */
  public ClaimStatus after(ClaimStatus earlier, Instant now) {
    Instant since =
        phase != ClaimPhase.BOUND
            ? null
            : earlier.phase == ClaimPhase.BOUND ? earlier.idleSince : now;
    return new ClaimStatus(phase, node, boundAt, user, shortSince, rejections, since);
  }
}
