package dev.berth.core.claims;

import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Ref;
import dev.berth.core.model.claim.VmiFact;
import dev.berth.core.model.pod.ClaimUse;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.pods.PodState;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A VMI, or a plain pod, that names claims or may turn out to. */
final class ClaimUser {
  final Ref ref;

  /** Null for a plain pod, and for a VMI known only from its launchers. */
  @Nullable VmiFact vmi;

  final Map<String, PodState> pods = new LinkedHashMap<>();

  /** The claims that it is listed under. */
  List<Key> keys = List.of();

  /** The uid of a pod of its own that the scheduler has refused for too long. */
  @Nullable String refusedPod;

  ClaimUser(Ref ref) {
    this.ref = ref;
  }

  boolean isVmi() {
    return ref.kind() == ObjectKind.VMI;
  }

  ClaimUse use() {
    if (isVmi()) {
      return vmi == null ? ClaimUse.NONE : vmi.use();
    }
    PodState self = pods.get(ref.uid());
    return self == null ? ClaimUse.NONE : self.fact().use();
  }

  /** Whether it may still be given claims. */
  boolean starting() {
    return isVmi() ? vmi != null && !vmi.ended() && !vmi.terminating() : hasGatedPod();
  }

  boolean hasGatedPod() {
    return pods.values().stream().anyMatch(pod -> pod.fact().awaitsRelease());
  }

  boolean unscheduled() {
    return isVmi()
        ? vmi != null && vmi.unscheduled()
        : pods.values().stream().allMatch(pod -> pod.fact().scheduling().node() == null);
  }

  /** Its launchers, if it has some and none is gated: it can then go to no other node. */
  List<PodFact> pinnedPods() {
    List<PodFact> launchers =
        pods.values().stream()
            .map(PodState::fact)
            .filter(
                pod ->
                    !pod.finished()
                        && (!isVmi() || (vmi != null && vmi.activePods().contains(pod.uid()))))
            .toList();
    return launchers.stream().anyMatch(pod -> pod.scheduling().gated()) ? List.of() : launchers;
  }

  List<String> volumeClaims(PodFact pod) {
    return Stream.concat(
            pod.demand().volumeClaims().stream(),
            vmi == null ? Stream.empty() : vmi.volumeClaims().stream())
        .distinct()
        .toList();
  }
}
