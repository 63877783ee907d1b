package dev.berth.core.filter;

import static java.util.Objects.requireNonNull;

import dev.berth.core.ledger.Changes;
import dev.berth.core.ledger.Ledger;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.model.Change;
import dev.berth.core.model.Index;
import dev.berth.core.model.Key;
import dev.berth.core.model.Owner;
import dev.berth.core.model.Sums;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.pod.NodeRules;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.storage.StorageClassFact;
import dev.berth.core.model.storage.VolumeClaimFact;
import dev.berth.core.model.storage.VolumeFact;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Which pods use which PersistentVolumeClaims, and which nodes a pod's claims leave open to it. */
public final class Volumes {
  static final Comparator<VolumeClaimFact> SMALLEST_FIRST =
      Comparator.comparingLong((VolumeClaimFact claim) -> claim.shape().bytes())
          .thenComparing(VolumeClaimFact::key);

  /** What a pod's volumes allow. */
  public interface Reach {
    Reach ANYWHERE = node -> null;

    @Nullable FilterFailure check(NodeFact node);

    /** No node can be chosen yet. A pin made now might be to a node that never gets the volume. */
    record Unknown(String why) implements Reach {
      @Override
      public FilterFailure check(NodeFact node) {
        return FilterFailure.of(FilterFailure.Kind.VOLUME);
      }
    }
  }

  /**
   * The claims of a pod that is on a node or pinned to it.
   *
   * @param planned whether the pod is only part of a gang's plan, all of whose pods are released
   *     together
   */
  public record Mounts(String node, List<Key> claims, boolean planned) {
    public static Mounts of(PodFact pod, String node, boolean planned) {
      return new Mounts(node, keys(pod), planned);
    }
  }

  private final Ledger ledger;
  private final Changes changes;
  private final Storage storage = new Storage();
  private final Map<String, Mounts> byPod = new HashMap<>();
  private final Index<Key, String> users = new Index<>();
  private final Map<String, Map<Key, Long>> byNode = new HashMap<>();

  /** The claims that are in use and have yet to be bound. */
  private final Set<Key> binding = new HashSet<>();

  Volumes(Ledger ledger, Changes changes) {
    this.ledger = ledger;
    this.changes = changes;
  }

  void apply(Change change) {
    storage.apply(change);
    if (change.fact() instanceof VolumeClaimFact claim) {
      review(claim.key());
    }
    changes.changed(Changes.Topic.VOLUMES);
  }

  /** Sets what a pod mounts, null for nothing, and returns what it mounted before. */
  public @Nullable Mounts mount(String pod, @Nullable Mounts mounts) {
    Mounts now = mounts == null || mounts.claims().isEmpty() ? null : mounts;
    Mounts before = now == null ? byPod.remove(pod) : byPod.put(pod, now);
    if (!Objects.equals(before, now)) {
      count(pod, before, -1);
      count(pod, now, 1);
      changes.changed(Changes.Topic.VOLUMES);
    }
    return before;
  }

  @Nullable Mounts mountsOf(String pod) {
    return byPod.get(pod);
  }

  public Reach reach(PodFact pod) {
    List<VolumeClaimFact> claims = new ArrayList<>();
    for (Key key : keys(pod)) {
      VolumeClaimFact claim = storage.claims.get(key);
      String obstacle = claim == null ? "does not exist" : obstacle(claim, pod);
      if (obstacle != null) {
        return new Reach.Unknown("PersistentVolumeClaim " + key.name() + " " + obstacle);
      }
      claims.add(requireNonNull(claim));
    }
    return claims.isEmpty() ? Reach.ANYWHERE : new VolumeCheck(storage, this, claims);
  }

  /**
   * For a pod on GPUClaims, which is placed also while its volumes are not ready: a VM's are bound
   * by a pod that Berth has to place first.
   *
   * @param names all that its VMI will mount
   */
  public Reach reachSoFar(PodFact pod, List<String> names) {
    List<VolumeFact> bound =
        names.stream()
            .flatMap(
                name -> Stream.ofNullable(storage.claims.get(new Key(pod.ref().namespace(), name))))
            .flatMap(claim -> Stream.ofNullable(storage.volumes.get(claim.volume())))
            .filter(volume -> !volume.reach().isEmpty())
            .toList();
    Reach own = reach(pod);
    Reach known = own instanceof Reach.Unknown ? Reach.ANYWHERE : own;
    return bound.isEmpty()
        ? known
        : node ->
            bound.stream().allMatch(volume -> volume.reaches(node))
                ? known.check(node)
                : FilterFailure.of(FilterFailure.Kind.VOLUME);
  }

  /** A pod's node rules, narrowed to where its bound volumes can be mounted. */
  public NodeRules narrowed(PodFact pod) {
    NodeRules rules = pod.demand().nodeRules();
    for (Key key : keys(pod)) {
      VolumeClaimFact claim = storage.claims.get(key);
      VolumeFact volume = claim == null ? null : storage.volumes.get(claim.volume());
      rules = volume == null ? rules : rules.and(volume.reach()).requiring(volume.zones());
    }
    return rules;
  }

  public boolean exists(Key claim) {
    return storage.claims.containsKey(claim);
  }

  /** The claim that a template would make, if its volume will depend on the pod's node. */
  public Optional<VolumeClaimFact> planned(VolumeClaimFact template, Key key) {
    String named = template.shape().storageClass();
    return (named.isEmpty()
            ? storage.defaultClass()
            : Optional.ofNullable(storage.classes.get(named)))
        .filter(StorageClassFact::waitsForPod)
        .map(storageClass -> template.named(key, storageClass.name()));
  }

  /** The free volumes that the scheduler is about to give to pods that are already pinned. */
  Map<Key, VolumeFact> promised() {
    Map<Key, VolumeFact> promised = new HashMap<>();
    Set<VolumeFact> taken = new HashSet<>();
    for (VolumeClaimFact claim :
        binding.stream()
            .map(key -> requireNonNull(storage.claims.get(key)))
            .sorted(SMALLEST_FIRST)
            .toList()) {
      NodeState node = ledger.node(requireNonNull(byPod.get(users.get(claim.key()).get(0))).node());
      if (node != null) {
        storage
            .match(claim, node.node(), taken)
            .filter(taken::add)
            .ifPresent(volume -> promised.put(claim.key(), volume));
      }
    }
    return promised;
  }

  Set<Key> claimsOn(String node) {
    return byNode.getOrDefault(node, Map.of()).keySet();
  }

  private @Nullable String obstacle(VolumeClaimFact claim, PodFact pod) {
    Owner madeFor = claim.controller();
    if (claim.terminating()) {
      return "is being deleted";
    }
    if (madeFor != null
        && madeFor.kind().equals("Pod")
        && madeFor.name().equals(pod.ref().name())
        && !madeFor.uid().equals(pod.uid())) {
      return "belongs to an earlier pod of this name";
    }
    StorageClassFact storageClass = storage.classes.get(claim.shape().storageClass());
    if (claim.volume() != null && !(claim.bound() && storage.volumes.containsKey(claim.volume()))) {
      return "is not bound to its volume yet";
    }
    if (claim.volume() == null && (storageClass == null || !storageClass.waitsForPod())) {
      return "is not bound yet";
    }
    if (claim.bound() && !claim.forOnePod()) {
      return null;
    }
    List<String> others = users.get(claim.key());
    if (others.isEmpty() || others.contains(pod.uid())) {
      return null;
    }
    if (claim.forOnePod()) {
      return "is ReadWriteOncePod, and another pod uses it";
    }
    return requireNonNull(byPod.get(others.get(0))).planned()
        ? null
        : "is being bound for another pod";
  }

  private void count(String pod, @Nullable Mounts mounts, int sign) {
    if (mounts != null) {
      for (Key claim : mounts.claims()) {
        users.set(claim, pod, sign > 0);
        Sums.add(byNode, mounts.node(), claim, sign);
        review(claim);
      }
    }
  }

  private void review(Key key) {
    VolumeClaimFact claim = storage.claims.get(key);
    if (claim != null && claim.volume() == null && users.has(key)) {
      binding.add(key);
    } else {
      binding.remove(key);
    }
  }

  private static List<Key> keys(PodFact pod) {
    List<String> names = pod.demand().volumeClaims();
    return names.isEmpty()
        ? List.of()
        : names.stream().distinct().map(name -> new Key(pod.ref().namespace(), name)).toList();
  }
}
