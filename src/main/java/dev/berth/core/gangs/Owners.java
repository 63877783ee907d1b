package dev.berth.core.gangs;

import dev.berth.core.model.Change;
import dev.berth.core.model.Digests;
import dev.berth.core.model.Key;
import dev.berth.core.model.Owner;
import dev.berth.core.model.gang.OwnerFact;
import dev.berth.core.model.pod.GangKind;
import dev.berth.core.model.pod.GangMarks;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The objects whose pods can be gangs, and which of them a pod belongs to. */
final class Owners {
  private static final Pattern NAME = Pattern.compile("[a-z0-9]([-a-z0-9]*[a-z0-9])?");

  private final Map<String, OwnerFact> byUid = new HashMap<>();
  private final Map<Key, OwnerFact> leaderWorkerSets = new HashMap<>();

  /** Returns whether the owner is new. */
  boolean apply(Change change, OwnerFact owner) {
    if (owner.kind() == GangKind.LEADER_WORKER_SET) {
      change.applyTo(leaderWorkerSets, new Key(owner.namespace(), owner.self().name()), owner);
    }
    if (change.gone()) {
      byUid.remove(owner.uid());
      return false;
    }
    return byUid.put(owner.uid(), owner) == null;
  }

  @Nullable OwnerFact get(@Nullable Owner owner) {
    return owner == null ? null : byUid.get(owner.uid());
  }

  /**
   * The owner of a pod's gang, if it is known yet. A LeaderWorkerSet is found by name, since the
   * way from a worker to it leads through a leader pod that may be gone.
   */
  @Nullable OwnerFact of(String namespace, GangMarks marks) {
    if (marks.kind() == GangKind.LEADER_WORKER_SET) {
      return leaderWorkerSets.get(new Key(namespace, marks.name()));
    }
    OwnerFact near = byUid.get(marks.controller());
    OwnerFact owner = near == null || near.kind() == marks.kind() ? near : get(near.controller());
    // An owner reference is the pod's own word, and may name another tenant's object.
    return owner != null && owner.kind() == marks.kind() && owner.namespace().equals(namespace)
        ? owner
        : null;
  }

  /** The name of a gang's GPUGang. A later owner of the same name gets another. */
  static String gangName(GangMarks marks, @Nullable OwnerFact owner) {
    if (owner == null && NAME.matcher(marks.name()).matches()) {
      return marks.name();
    }
    String name = owner == null ? marks.name() : owner.self().name();
    String stem = name.substring(0, Math.min(name.length(), 100)) + "-" + marks.groupIndex();
    String identity = (owner == null ? name : owner.uid()) + "/" + marks.groupIndex();
    return (stem.toLowerCase(Locale.ROOT) + "-" + Digests.sha256(identity, 6))
        .replaceAll("[^a-z0-9]+", "-")
        .replaceFirst("^-", "");
  }
}
