package dev.berth.core.placement;

import dev.berth.core.insight.Use;
import dev.berth.core.ledger.NodeAccount;
import java.time.Instant;
import java.util.List;

/** Carries out what an operator asks for. */
final class Nudges {
  private Nudges() {}

  /** Returns whether there is such a thing. */
  static boolean apply(Nudge nudge, Parts parts, Pods pods, Claims claims) {
    if (nudge instanceof Nudge.SyncGroup sync) {
      return parts.rosters().resend(sync.group());
    }
    if (nudge instanceof Nudge.SyncNode sync) {
      NodeAccount node = parts.cluster().ledger().node(sync.node());
      if (node != null) {
        node.groups().forEach(group -> parts.rosters().resend(group.id()));
        parts.avoidance().forgive(node.name());
      }
      return node != null;
    }
    Nudge.Retry retry = (Nudge.Retry) nudge;
    if (retry.kind().equals(Use.CLAIM)) {
      return claims.retry(retry.key());
    }
    Gang gang = retry.kind().equals(Use.GANG) ? parts.gangs().get(retry.key()) : null;
    if (gang != null) {
      gang.lastWrite = Instant.EPOCH;
      parts.gangs().touch(gang);
    }
    List<Tracked> waiting =
        (gang != null
                ? gang.pods.stream()
                : pods.byUid().values().stream()
                    .filter(
                        pod ->
                            retry.kind().equals(Use.POD)
                                && pod.fact.ref().key().equals(retry.key())))
            .filter(pod -> pod.fact.awaitsRelease())
            .toList();
    for (Tracked pod : waiting) {
      pods.attempts().observe(pod);
      pods.reconcile(pod);
    }
    return gang != null || !waiting.isEmpty();
  }
}
