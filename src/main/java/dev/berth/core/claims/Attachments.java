package dev.berth.core.claims;

import dev.berth.core.commands.Command;
import dev.berth.core.commands.Outbox;
import dev.berth.core.model.Key;
import dev.berth.core.model.Reason;
import dev.berth.core.model.Ref;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.claim.ClaimFact;
import dev.berth.core.model.claim.ClaimStatus;
import dev.berth.core.model.claim.VmFact;
import dev.berth.core.model.pod.ClaimEntry;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Gives users the claims that they name, and makes those of their templates. */
final class Attachments {
  private final ClaimCache cache;
  private final ClaimUsers users;
  private final ClaimWrites writes;
  private final NodeRejections rejections;
  private final Outbox outbox;
  private final Map<Key, String> createFailures = new HashMap<>();

  Attachments(
      ClaimCache cache,
      ClaimUsers users,
      ClaimWrites writes,
      NodeRejections rejections,
      Outbox outbox) {
    this.cache = cache;
    this.users = users;
    this.writes = writes;
    this.rejections = rejections;
    this.outbox = outbox;
  }

  /** Attaches each of the user's claims that is free. */
  void attach(ClaimUser user) {
    if (!user.starting()) {
      return;
    }
    for (int entry = 0; entry < user.keys.size(); entry++) {
      Claim claim = cache.get(user.keys.get(entry));
      if (claim != null
          && !claim.busy()
          && claim.status().user() == null
          && refusal(user, entry, claim) == null
          && !yields(user, claim)) {
        ClaimStatus status = claim.status().usedBy(user.ref);
        VmFact vm = claim.fact().template() ? users.vmOf(user) : null;
        writes.decide(
            claim,
            vm == null ? status : status.withRejections(rejections.current(vm.rejections())));
      }
    }
  }

  /** Asks for each claim of a template that does not exist yet. Returns whether there was one. */
  boolean createTemplates(ClaimUser user) {
    boolean creating = false;
    for (int entry = 0; entry < user.keys.size(); entry++) {
      Key key = user.keys.get(entry);
      if (user.use().entries().get(entry) instanceof ClaimEntry.Template template
          && cache.get(key) == null) {
        creating = true;
        outbox.sendPaced(
            "template/" + user.ref.uid() + "/" + entry,
            new Command.CreateClaim(user.ref, key, template),
            () -> {
              createFailures.remove(key);
              users.touch(user);
            });
      }
    }
    return creating;
  }

  void notCreated(Key claim, String cause) {
    createFailures.put(claim, cause);
    users.naming(claim).forEach(users::touch);
  }

  /** What keeps a user from having all its claims, other than one that is about to be made. */
  @Nullable WaitingCondition obstacle(ClaimUser user) {
    List<WaitingCondition> found = new ArrayList<>();
    for (int entry = 0; entry < user.keys.size(); entry++) {
      Key key = user.keys.get(entry);
      Claim claim = cache.get(key);
      WaitingCondition condition =
          claim != null ? refusal(user, entry, claim) : absence(user, entry, key);
      if (condition != null) {
        found.add(condition);
      }
    }
    return found.stream()
        .min(Comparator.comparing(Reason.CLAIM_IN_USE::isOf).thenComparing(Reason.NAME_TAKEN::isOf))
        .orElse(null);
  }

  private @Nullable WaitingCondition absence(ClaimUser user, int entry, Key key) {
    if (user.use().entries().get(entry) instanceof ClaimEntry.Named) {
      return Reason.CLAIM_MISSING.because("claim " + key.name() + " does not exist");
    }
    String failure = createFailures.get(key);
    return failure == null ? null : Reason.writeFailed(failure);
  }

  private @Nullable WaitingCondition refusal(ClaimUser user, int entry, Claim claim) {
    ClaimFact fact = claim.fact();
    String name = "claim " + claim.ref().name();
    boolean template = user.use().entries().get(entry) instanceof ClaimEntry.Template;
    if (template && !fact.template()) {
      return Reason.NAME_TAKEN.because(
          name
              + " has the name that a claim template of this VMI needs; delete it, or rename the VM");
    }
    if (fact.terminating()) {
      return Reason.CLAIM_MISSING.because(name + " is being deleted");
    }
    if (fact.template() && !user.ref.equals(fact.owner())) {
      return template
          ? Reason.CLAIM_MISSING.because(
              name + " is that of an earlier VMI, and is made anew once it is gone")
          : Reason.CLAIM_IN_USE.because(name + " was made from a VMI's template");
    }
    Ref holder = claim.status().user();
    return holder == null || holder.equals(user.ref)
        ? null
        : Reason.CLAIM_IN_USE.because(name + " is attached to " + holder.phrase());
  }

  /** If two users each had one of the two claims that both need, neither would ever start. */
  private boolean yields(ClaimUser user, Claim free) {
    return users.existing(user.keys).stream()
        .map(claim -> users.get(claim.status().user()))
        .anyMatch(
            rival ->
                rival != null
                    && !rival.equals(user)
                    && rival.starting()
                    && rival.keys.contains(free.ref().key()));
  }
}
