package dev.berth.core.placement;

import dev.berth.core.insight.Use;
import dev.berth.core.ledger.NodeState;
import java.time.Instant;
import java.util.List;

/** Carries out what an operator asks for. */
final class OperatorRequests {
  private OperatorRequests() {}

  /** Returns whether there is such a thing. */
  static boolean apply(OperatorRequest request, Parts parts, Pods pods, ClaimLifecycle claims) {
    if (request instanceof OperatorRequest.SyncGroup sync) {
      return parts.rosters().resend(sync.group());
    }
    if (request instanceof OperatorRequest.SyncNode sync) {
      NodeState node = parts.cluster().ledger().node(sync.node());
      if (node != null) {
        node.groups().forEach(group -> parts.rosters().resend(group.id()));
        parts.backoffTimers().forgive(node.name());
      }
      return node != null;
    }
    OperatorRequest.Retry retry = (OperatorRequest.Retry) request;
    if (retry.kind().equals(Use.CLAIM)) {
      return claims.retry(retry.key());
    }
    Gang gang = retry.kind().equals(Use.GANG) ? parts.gangs().get(retry.key()) : null;
    if (gang != null) {
      gang.lastWrite = Instant.EPOCH;
      parts.gangs().touch(gang);
    }
    List<PodState> waiting =
        (gang != null
                ? gang.pods.stream()
                : pods.byUid().values().stream()
                    .filter(
                        pod ->
                            retry.kind().equals(Use.POD)
                                && pod.fact.ref().key().equals(retry.key())))
            .filter(pod -> pod.fact.awaitsRelease())
            .toList();
    for (PodState pod : waiting) {
      pods.attempts().observe(pod);
      pods.reconcile(pod);
    }
    return gang != null || !waiting.isEmpty();
  }
}
