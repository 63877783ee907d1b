package dev.berth.core.placement;

import dev.berth.core.claims.Claim;
import dev.berth.core.claims.Gate;
import dev.berth.core.claims.Losses;
import dev.berth.core.claims.Picker;
import dev.berth.core.facts.PodFact;
import java.util.List;
import java.util.function.Consumer;

/** What the pieces of placement that deal with claims share. */
record ClaimParts(
    Parts parts,
    ClaimWrites writes,
    Losses losses,
    Picker picker,
    Rejections rejections,
    Repeats repeats) {
  static ClaimParts of(Parts parts, Consumer<Claim> changed) {
    Losses losses =
        new Losses(parts.cluster(), parts.book(), parts.rules().lossGrace(), parts.timers()::now);
    return new ClaimParts(
        parts,
        new ClaimWrites(parts, changed),
        losses,
        new Picker(parts.cluster(), losses),
        new Rejections(parts),
        new Repeats(parts));
  }

  Gate gate(User user, PodFact pod, List<Claim> members) {
    Gate.Tools tools =
        new Gate.Tools(
            parts.cluster(), losses, picker, parts.holdings()::charges, parts.prepaid()::refuse);
    return new Gate(
        tools,
        pod,
        members,
        user.volumeClaims(pod),
        parts.book().covers().holdings(user.ref.uid()));
  }

  /** The claims that are attached to a user, as far as has been decided. */
  List<Claim> attachedTo(User user) {
    return user.keys.stream()
        .map(parts.book()::get)
        .filter(claim -> claim != null && user.ref.equals(claim.status().user()))
        .toList();
  }
}
