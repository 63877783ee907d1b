package dev.berth.core.claims;

import dev.berth.core.filter.Cluster;
import dev.berth.core.filter.Volumes;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.pods.Prepaid;

/** Makes the candidates for claims and for their pods. */
record ClaimPlanners(
    Cluster cluster,
    ClaimCoverage coverage,
    ClaimUsers users,
    ClaimNodePicker picker,
    Prepaid prepaid) {
  ClaimPlanner forClaim(Claim claim) {
    return new ClaimPlanner(claim, users.setOf(claim), picker);
  }

  ClaimPodPlanner forPod(ClaimUser user, PodFact pod) {
    Volumes.Bound volumes = cluster.volumes().bound(pod.ref().namespace(), user.volumeClaims(pod));
    return new ClaimPodPlanner(
        pod, users.attachedTo(user), coverage.usages(user.ref.uid()), volumes, picker, prepaid);
  }
}
