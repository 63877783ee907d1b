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

  /** Only those that have something misplaced. */
  private final Map<String, OwnerFact> owners = new HashMap<>();

  private final Map<String, List<String>> byPod = new HashMap<>();

  public IgnoredRequests(SchedulerConfig config, Outbox outbox) {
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

  /** The same for a pod that has not finished, with what its controller has misplaced. */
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
    boolean keep = !change.gone() && !owner.misplaced().isEmpty();
    OwnerFact before = keep ? owners.put(owner.uid(), owner) : owners.remove(owner.uid());
    if (keep && owner.ended() == null) {
      report(
          owner.namespace(),
          null,
          owner.self(),
          owner.misplaced(),
          before == null || before.ended() != null ? null : before.misplaced());
    }
  }

  private List<String> withOwners(PodSeen seen) {
    Owner controller = seen.pod().controller();
    OwnerFact owner = controller == null ? null : owners.get(controller.uid());
    // An owner reference is the pod's own word, and may name another tenant's object.
    return owner == null || !owner.namespace().equals(seen.pod().ref().namespace())
        ? of(seen, config)
        : Stream.concat(of(seen, config).stream(), owner.misplaced().stream()).toList();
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
