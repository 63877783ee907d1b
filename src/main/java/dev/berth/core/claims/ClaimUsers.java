package dev.berth.core.claims;

import static java.util.Objects.requireNonNull;

import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Index;
import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Ref;
import dev.berth.core.model.Sums;
import dev.berth.core.model.claim.VmFact;
import dev.berth.core.model.claim.VmiFact;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.pods.PodOwner;
import dev.berth.core.pods.PodState;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** The users of claims and their VMs, by the claims that they name. */
final class ClaimUsers implements PodOwner {
  private final ClaimCache cache;
  private final Map<String, ClaimUser> users = new HashMap<>();
  private final Map<String, VmFact> vms = new HashMap<>();
  private final Index<Key, ClaimUser> byClaim = new Index<>();
  private final Index<String, ClaimUser> byVm = new Index<>();
  private final Index<Key, String> vmsByClaim = new Index<>();
  private final Set<ClaimUser> changed = new LinkedHashSet<>();

  /** The user that each pod is listed under. */
  private final Map<PodState, Ref> userOfPod = new HashMap<>();

  private boolean vmisKnown;

  ClaimUsers(ClaimCache cache) {
    this.cache = cache;
  }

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
    return user != null && user.pods.values().stream().anyMatch(pod -> !pod.fact().finished());
  }

  boolean unscheduled(Ref ref) {
    ClaimUser user = get(ref);
    return user != null && user.unscheduled();
  }

  /** Whether a pod runs on claims. A launcher is taken to until its VMI says otherwise. */
  boolean hasClaims(PodFact pod) {
    ClaimUser user = get(pod.user());
    return user != null && ((user.isVmi() && user.vmi == null) || !user.use().isEmpty());
  }

  /** The claims that share a VM with this one, directly or through others, and itself. */
  List<Claim> setOf(Claim member) {
    Set<Key> set = new TreeSet<>(Set.of(member.ref().key()));
    Deque<Key> open = new ArrayDeque<>(set);
    while (!open.isEmpty()) {
      for (String vm : vmsByClaim.get(open.remove())) {
        named(requireNonNull(vms.get(vm))).stream().filter(set::add).forEach(open::add);
      }
    }
    return existing(set);
  }

  /** Those of these claims that exist. */
  List<Claim> existing(Collection<Key> keys) {
    return keys.stream().map(cache::get).filter(Objects::nonNull).toList();
  }

  /** The claims that are attached to a user, as far as has been decided. */
  List<Claim> attachedTo(ClaimUser user) {
    return existing(user.keys).stream()
        .filter(claim -> user.ref.equals(claim.status().user()))
        .toList();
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

  @Override
  public boolean releases(PodState pod) {
    return hasClaims(pod.fact());
  }

  @Override
  public boolean counts(PodState pod, @Nullable Usage usage) {
    Ref user = pod.user();
    Ref before = user == null ? userOfPod.remove(pod) : userOfPod.put(pod, user);
    if (before != null && !before.equals(user)) {
      cache.coverage().set(before.uid(), pod.fact().uid(), null);
      setPod(before, pod, false);
    }
    if (user != null) {
      cache.coverage().set(user.uid(), pod.fact().uid(), usage);
      setPod(user, pod, true);
    }
    return user != null;
  }

  @Override
  public Optional<String> formerPayer(PodState pod) {
    Ref user = userOfPod.get(pod);
    if (user != null && !live(user)) {
      return Optional.of("a VMI that has ended");
    }
    boolean left = user != null && hasClaims(pod.fact()) && cache.usedBy(user.uid()).isEmpty();
    return left ? Optional.of("a claim that it has left") : Optional.empty();
  }

  /** Lists a pod under its user, or takes it off. */
  private void setPod(Ref userRef, PodState pod, boolean present) {
    ClaimUser user = users.computeIfAbsent(userRef.uid(), uid -> new ClaimUser(userRef));
    user.pods.compute(pod.fact().uid(), (uid, old) -> present ? pod : null);
    reindex(user);
  }

  @Override
  public boolean handlesRefusal(PodFact pod) {
    ClaimUser user = hasClaims(pod) ? get(pod.user()) : null;
    if (user != null) {
      user.refusedPod = pod.uid();
      changed.add(user);
    }
    return user != null;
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
