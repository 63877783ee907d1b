package dev.berth.core.pods;

import dev.berth.core.commands.Command;
import dev.berth.core.commands.Outbox;
import dev.berth.core.model.Change;
import dev.berth.core.model.Owner;
import dev.berth.core.model.Ref;
import dev.berth.core.model.gang.OwnerFact;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.pod.PodSeen;
import dev.berth.core.model.pod.Scheduling;
import dev.berth.core.planning.SchedulerConfig;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Tells users of what they have asked for that has no effect. */
public final class IgnoredRequests {
  /** The reason of the Events. */
  public static final String REASON = "RequestIgnored";

  private final SchedulerConfig config;
  private final Outbox outbox;

  private final Owners owners;

  /** By uid, what each owner has been told. */
  private final Map<String, List<String>> byOwner = new HashMap<>();

  private final Map<String, List<String>> byPod = new HashMap<>();

  public IgnoredRequests(SchedulerConfig config, Owners owners, Outbox outbox) {
    this.owners = owners;
    this.config = config;
    this.outbox = outbox;
  }

  /** What has no effect in a pod's own manifest, each with its fix. */
  public static List<String> of(PodSeen seen, SchedulerConfig config) {
    Scheduling scheduling = seen.pod().scheduling();
    if (seen.pod().demand().share() == null
        || scheduling.isNative()
        || config.foreignSharers().contains(scheduling.scheduler())) {
      return seen.misplaced();
    }
    String share =
        "Berth gives the pod no share of a GPU, since it names the scheduler %s; remove spec.schedulerName, or add that name to Berth's adoptSchedulers"
            .formatted(scheduling.scheduler());
    return Stream.concat(Stream.of(share), seen.misplaced().stream()).toList();
  }

  /** The same for a pod that has not finished, with what its owners have misplaced. */
  public List<String> of(String podUid) {
    return byPod.getOrDefault(podUid, List.of());
  }

  public int pods() {
    return byPod.size();
  }

  public void apply(Change change, PodSeen seen) {
    PodFact pod = seen.pod();
    List<String> now = change.gone() || pod.finished() ? List.of() : withOwners(seen);
    List<String> before = now.isEmpty() ? byPod.remove(pod.uid()) : byPod.put(pod.uid(), now);
    report(pod.ref().namespace(), pod.ref(), pod.controller(), now, before);
  }

  public void apply(Change change, OwnerFact owner) {
    List<String> now = change.gone() || owner.ended() != null ? List.of() : owner.misplaced();
    List<String> before =
        now.isEmpty() ? byOwner.remove(owner.uid()) : byOwner.put(owner.uid(), now);
    report(owner.namespace(), null, owner.self(), now, before);
  }

  private List<String> withOwners(PodSeen seen) {
    return byOwner.isEmpty()
        ? of(seen, config)
        : Stream.concat(
                of(seen, config).stream(),
                owners.above(seen.pod()).stream().flatMap(owner -> owner.misplaced().stream()))
            .toList();
  }

  private void report(
      String namespace,
      @Nullable Ref pod,
      @Nullable Owner owner,
      List<String> messages,
      @Nullable List<String> told) {
    for (String message : messages) {
      if (config.role() != SchedulerConfig.Role.ONLY_BINDING
          && (told == null || !told.contains(message))) {
        outbox.send(new Command.ReportIgnored(namespace, pod, owner, message));
      }
    }
  }
}
