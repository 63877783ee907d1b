package dev.berth.core.gangs;

import dev.berth.core.model.Digests;
import dev.berth.core.model.Key;
import dev.berth.core.model.gang.OwnerFact;
import dev.berth.core.model.pod.GangKind;
import dev.berth.core.model.pod.GangMarks;
import dev.berth.core.pods.Owners;
import java.util.Locale;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Which owner a pod's gang has, and what that gang is called. */
final class GangOwners {
  private static final Pattern NAME = Pattern.compile("[a-z0-9]([-a-z0-9]*[a-z0-9])?");

  private GangOwners() {}

  /**
   * The owner of a pod's gang, if it is known yet. A LeaderWorkerSet is found by name, since the
   * way from a worker to it leads through a leader pod that may be gone.
   */
  static @Nullable OwnerFact of(Owners owners, String namespace, GangMarks marks) {
    if (marks.kind() == GangKind.LEADER_WORKER_SET) {
      return owners.named(marks.kind().noun(), new Key(namespace, marks.name()));
    }
    OwnerFact near = owners.withUid(namespace, marks.controller());
    OwnerFact owner =
        near == null || near.kind() == marks.kind()
            ? near
            : owners.get(namespace, near.controller());
    return owner != null && owner.kind() == marks.kind() ? owner : null;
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
