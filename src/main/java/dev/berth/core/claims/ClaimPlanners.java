package dev.berth.core.claims;

import dev.berth.core.filter.Cluster;
import dev.berth.core.filter.Volumes;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.pods.Prepaid;
import dev.berth.core.pods.Successors;

/** Makes the candidates for claims and for their pods. */
record ClaimPlanners(
    Cluster cluster,
    ClaimCoverage coverage,
    ClaimUsers users,
    ClaimNodePicker picker,
    Prepaid prepaid,
    Successors successors) {
  ClaimPlanner forClaim(Claim claim) {
    return new ClaimPlanner(claim, users.setOf(claim), picker);
  }

  ClaimPodPlanner forPod(ClaimUser user, PodFact pod) {
    Volumes.Reach volumes = cluster.volumes().reachSoFar(pod, user.volumeClaims(pod));
    return new ClaimPodPlanner(
        pod, users.attachedTo(user), coverage.usages(user.ref.uid()), volumes, picker, prepaid);
  }
}
