package dev.berth.core.filter;

import dev.berth.core.model.Key;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.storage.VolumeClaimFact;
import dev.berth.core.model.storage.VolumeFact;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Whether a node can give one pod its volumes, by the scheduler's rules. */
final class VolumeCheck implements Volumes.Reach {
  private final Storage storage;
  private final Volumes volumes;

  /** Smallest first, as the scheduler matches them. */
  private final List<VolumeClaimFact> claims;

  private final Map<Key, VolumeFact> promised;
  private final Set<VolumeFact> taken;
  private final Set<VolumeFact.Handle> handles;

  VolumeCheck(Storage storage, Volumes volumes, List<VolumeClaimFact> claims) {
    this.storage = storage;
    this.volumes = volumes;
    this.claims = claims.stream().sorted(Volumes.SMALLEST_FIRST).toList();
    promised = claims.stream().allMatch(VolumeClaimFact::bound) ? Map.of() : volumes.promised();
    taken = new HashSet<>(promised.values());
    handles =
        claims.stream()
            .flatMap(claim -> storage.handle(claim.key()).stream())
            .collect(Collectors.toSet());
  }

  @Override
  public @Nullable FilterFailure check(NodeFact node) {
    List<VolumeFact> chosen = new ArrayList<>();
    try {
      for (VolumeClaimFact claim : claims) {
        VolumeFact own =
            claim.bound() ? storage.volumes.get(claim.volume()) : promised.get(claim.key());
        if (own != null) {
          if (!own.reaches(node) || (claim.bound() && !own.inZoneOf(node))) {
            return FilterFailure.of(FilterFailure.Kind.VOLUME);
          }
        } else {
          Optional<VolumeFact> match = storage.match(claim, node, taken);
          if (match.isEmpty() && !storage.provisions(claim, node)) {
            return FilterFailure.of(FilterFailure.Kind.NO_VOLUME);
          }
          match.filter(taken::add).ifPresent(chosen::add);
        }
      }
    } finally {
      chosen.forEach(taken::remove);
    }
    return overAttachLimit(node.name()) ? FilterFailure.of(FilterFailure.Kind.ATTACH_LIMIT) : null;
  }

  /**
   * A volume that another pod on the node uses adds nothing. One that is only still attached counts
   * twice.
   */
  private boolean overAttachLimit(String node) {
    Map<String, Integer> limits = storage.attachLimits(node);
    if (handles.stream().noneMatch(handle -> limits.containsKey(handle.driver()))) {
      return false;
    }
    Set<VolumeFact.Handle> inUse =
        volumes.claimsOn(node).stream()
            .flatMap(key -> storage.handle(key).stream())
            .collect(Collectors.toSet());
    Map<String, Long> counts =
        Stream.concat(inUse.stream(), storage.attached(node))
            .distinct()
            .collect(Collectors.groupingBy(VolumeFact.Handle::driver, Collectors.counting()));
    return handles.stream()
        .filter(handle -> !inUse.contains(handle))
        .anyMatch(
            handle ->
                counts.merge(handle.driver(), 1L, Long::sum)
                    > limits.getOrDefault(handle.driver(), Integer.MAX_VALUE));
  }
}
