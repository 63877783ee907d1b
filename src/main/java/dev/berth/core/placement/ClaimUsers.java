package dev.berth.core.placement;

import static java.util.Objects.requireNonNull;

import dev.berth.core.claims.Index;
import dev.berth.core.facts.Key;
import dev.berth.core.facts.ObjectKind;
import dev.berth.core.facts.PodFact;
import dev.berth.core.facts.Ref;
import dev.berth.core.facts.VmFact;
import dev.berth.core.facts.VmiFact;
import dev.berth.core.ledger.Sums;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** The users of claims and their VMs, by the claims that they name. */
final class ClaimUsers {
  private final Map<String, ClaimUser> users = new HashMap<>();
  private final Map<String, VmFact> vms = new HashMap<>();
  private final Index<Key, ClaimUser> byClaim = new Index<>();
  private final Index<String, ClaimUser> byVm = new Index<>();
  private final Index<Key, String> vmsByClaim = new Index<>();
  private final Set<ClaimUser> changed = new LinkedHashSet<>();
  private boolean vmisKnown;

  @Nullable ClaimUser get(@Nullable Ref ref) {
    return ref == null ? null : users.get(ref.uid());
  }

  @Nullable VmFact vm(String uid) {
    return vms.get(uid);
  }

  @Nullable VmFact vmOf(ClaimUser user) {
    Ref vm = user.vmi == null ? null : user.vmi.vm();
    return vm == null ? null : vms.get(vm.uid());
  }

  List<ClaimUser> naming(Key claim) {
    return byClaim.get(claim);
  }

  /** A VMI that has not been seen counts as live while VMIs cannot be listed. */
  boolean live(Ref ref) {
    ClaimUser user = get(ref);
    if (ref.kind() == ObjectKind.VMI) {
      VmiFact vmi = user == null ? null : user.vmi;
      return vmi == null ? !vmisKnown : !vmi.ended();
    }
    return user != null && user.pods.values().stream().anyMatch(pod -> !pod.fact.finished());
  }

  boolean unscheduled(Ref ref) {
    ClaimUser user = get(ref);
    return user != null && user.unscheduled();
  }

  /** Whether a pod goes through the claims' gate. A launcher does until its VMI says otherwise. */
  boolean hasClaims(PodFact pod) {
    ClaimUser user = get(pod.user());
    return user != null && ((user.isVmi() && user.vmi == null) || !user.use().isEmpty());
  }

  /** The claims that share a VM with this one, directly or through others, and itself. */
  Set<Key> setOf(Key claim) {
    Set<Key> set = new TreeSet<>(Set.of(claim));
    Deque<Key> open = new ArrayDeque<>(set);
    while (!open.isEmpty()) {
      for (String vm : vmsByClaim.get(open.remove())) {
        named(requireNonNull(vms.get(vm))).stream().filter(set::add).forEach(open::add);
      }
    }
    return set;
  }

  void setVmisKnown(boolean known) {
    vmisKnown = known;
  }

  ClaimUser setVmi(Ref ref, @Nullable VmiFact vmi) {
    ClaimUser user = users.computeIfAbsent(ref.uid(), uid -> new ClaimUser(ref));
    byVm.set(vmUid(user), user, false);
    user.vmi = vmi;
    byVm.set(vmUid(user), user, true);
    reindex(user);
    return user;
  }

  /** Sets a VM; null for none. Returns the claims whose sets may have changed. */
  Set<Key> setVm(String uid, @Nullable VmFact vm) {
    Set<Key> affected = new LinkedHashSet<>();
    VmFact before = vm == null ? vms.remove(uid) : vms.put(uid, vm);
    if (before != null) {
      named(before).forEach(key -> vmsByClaim.set(key, uid, false));
      affected.addAll(named(before));
    }
    if (vm != null) {
      named(vm).forEach(key -> vmsByClaim.set(key, uid, true));
      affected.addAll(named(vm));
    }
    changed.addAll(byVm.get(uid));
    return affected;
  }

  /** Lists a pod under its user, or takes it off. */
  void setPod(Ref userRef, PodState pod, boolean present) {
    ClaimUser user = users.computeIfAbsent(userRef.uid(), uid -> new ClaimUser(userRef));
    user.pods.compute(pod.fact.uid(), (uid, old) -> present ? pod : null);
    reindex(user);
  }

  void refused(PodFact pod) {
    ClaimUser user = requireNonNull(get(pod.user()));
    user.refusedPod = pod.uid();
    changed.add(user);
  }

  void touch(ClaimUser user) {
    changed.add(user);
  }

  List<ClaimUser> takeChanged() {
    return Sums.take(changed);
  }

  private void reindex(ClaimUser user) {
    user.keys.forEach(key -> byClaim.set(key, user, false));
    user.keys = user.use().keys(user.ref.key());
    user.keys.forEach(key -> byClaim.set(key, user, true));
    if (user.vmi == null && user.pods.isEmpty()) {
      users.remove(user.ref.uid());
    }
    changed.add(user);
  }

  private static List<Key> named(VmFact vm) {
    return vm.use().named(vm.ref().namespace());
  }

  private static @Nullable String vmUid(ClaimUser user) {
    Ref vm = user.vmi == null ? null : user.vmi.vm();
    return vm == null ? null : vm.uid();
  }
}
