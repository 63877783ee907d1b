package dev.berth.core.autoscaling;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/** Packs sharers with equal constraints onto GPUs, first fit. */
final class SharedBundles {
  private final Map<Bundle.Constraints, List<Bundle>> withRoom = new HashMap<>();

  /** The first GPU that has room for a sharer, and that it may join. */
  Optional<Bundle> find(Bundle sharer, Predicate<Bundle> allowed) {
    return !sharer.isSharer()
        ? Optional.empty()
        : withRoom.getOrDefault(sharer.constraints, List.of()).stream()
            .filter(gpu -> gpu.hasRoomFor(sharer) && allowed.test(gpu))
            .findFirst();
  }

  void join(Bundle gpu, Bundle sharer) {
    gpu.share(sharer);
    if (gpu.filled == Bundle.WHOLE_GPU) {
      requireNonNull(withRoom.get(gpu.constraints)).remove(gpu);
    }
  }

  /** Lets later sharers join a bundle, if it is a sharer's. */
  void open(Bundle bundle) {
    if (bundle.isSharer()) {
      withRoom.computeIfAbsent(bundle.constraints, unused -> new ArrayList<>()).add(bundle);
    }
  }

  /** Packs some bundles among themselves. */
  static List<Bundle> pack(List<Bundle> bundles) {
    SharedBundles shared = new SharedBundles();
    List<Bundle> packed = new ArrayList<>();
    for (Bundle bundle : bundles) {
      Optional<Bundle> gpu = shared.find(bundle, any -> true);
      if (gpu.isPresent()) {
        shared.join(gpu.get(), bundle);
      } else {
        shared.open(bundle);
        packed.add(bundle);
      }
    }
    return packed;
  }
}
