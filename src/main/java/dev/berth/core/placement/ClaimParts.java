package dev.berth.core.placement;

import dev.berth.core.claims.Claim;
import dev.berth.core.claims.ClaimNodePicker;
import dev.berth.core.claims.ClaimPodPlanner;
import dev.berth.core.claims.NodeLosses;
import dev.berth.core.facts.PodFact;
import java.util.List;
import java.util.function.Consumer;

/** What the pieces of placement that deal with claims share. */
record ClaimParts(
    Parts parts,
    ClaimWrites writes,
    NodeLosses losses,
    ClaimNodePicker picker,
    Rejections rejections,
    Repeats repeats) {
  static ClaimParts of(Parts parts, Consumer<Claim> changed) {
    NodeLosses losses =
        new NodeLosses(
            parts.cluster(), parts.cache(), parts.rules().lossGrace(), parts.timers()::now);
    return new ClaimParts(
        parts,
        new ClaimWrites(parts, changed),
        losses,
        new ClaimNodePicker(parts.cluster(), losses),
        new Rejections(parts),
        new Repeats(parts));
  }

  ClaimPodPlanner gate(ClaimUser user, PodFact pod, List<Claim> members) {
    ClaimPodPlanner.Tools tools =
        new ClaimPodPlanner.Tools(
            parts.cluster(), losses, picker, parts.usages()::charges, parts.prepaid()::refuse);
    return new ClaimPodPlanner(
        tools, pod, members, user.volumeClaims(pod), parts.cache().covers().usages(user.ref.uid()));
  }

  /** The claims that are attached to a user, as far as has been decided. */
  List<Claim> attachedTo(ClaimUser user) {
    return user.keys.stream()
        .map(parts.cache()::get)
        .filter(claim -> claim != null && user.ref.equals(claim.status().user()))
        .toList();
  }
}
