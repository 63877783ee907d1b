package dev.berth.core.pods;

import dev.berth.core.model.Change;
import dev.berth.core.model.Key;
import dev.berth.core.model.Owner;
import dev.berth.core.model.gang.OwnerFact;
import dev.berth.core.model.pod.PodFact;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The workloads that make pods, such as Jobs and Deployments. */
public final class Owners {
  public static final String DEPLOYMENT = "Deployment";

  /**
   * The label by which a Deployment tells the pods of its templates apart. It ends each
   * ReplicaSet's name.
   */
  static final String TEMPLATE_HASH = "pod-template-hash";

  private static final int MAX_DEPTH = 4;

  record Name(String kind, Key key) {
    static Name of(OwnerFact owner) {
      return new Name(owner.self().kind(), new Key(owner.namespace(), owner.self().name()));
    }

    /** The Deployment or StatefulSet that keeps a pod running. Berth does not watch ReplicaSets. */
    static @Nullable Name keeping(PodFact pod) {
      Owner owner = pod.controller();
      if (owner == null || !owner.apiVersion().equals("apps/v1")) {
        return null;
      }
      if (owner.kind().equals("StatefulSet")) {
        return new Name(owner.kind(), new Key(pod.ref().namespace(), owner.name()));
      }
      String ending = "-" + pod.labels().get(TEMPLATE_HASH);
      return owner.kind().equals("ReplicaSet") && owner.name().endsWith(ending)
          ? new Name(
              DEPLOYMENT,
              new Key(
                  pod.ref().namespace(),
                  owner.name().substring(0, owner.name().length() - ending.length())))
          : null;
    }
  }

  private final Map<String, OwnerFact> byUid = new HashMap<>();
  private final Map<Name, OwnerFact> byName = new HashMap<>();

  void apply(Change change, OwnerFact owner) {
    change.applyTo(byName, Name.of(owner), owner);
    change.applyTo(byUid, owner.uid(), owner);
  }

  /** An owner reference is the object's own word, and may name another tenant's object. */
  public @Nullable OwnerFact withUid(String namespace, @Nullable String uid) {
    OwnerFact owner = byUid.get(uid);
    return owner != null && owner.namespace().equals(namespace) ? owner : null;
  }

  public @Nullable OwnerFact named(String kind, Key key) {
    return byName.get(new Name(kind, key));
  }

  /** A pod's owner, that one's owner, and so on, as far as they are known. */
  public List<OwnerFact> above(PodFact pod) {
    Name keeper = Name.keeping(pod);
    OwnerFact first =
        keeper != null && keeper.kind().equals(DEPLOYMENT)
            ? byName.get(keeper)
            : get(pod.ref().namespace(), pod.controller());
    return first == null
        ? List.of()
        : Stream.iterate(
                first, Objects::nonNull, owner -> get(owner.namespace(), owner.controller()))
            .limit(MAX_DEPTH)
            .toList();
  }

  /** How many pods a Deployment or a StatefulSet wants now. */
  int replicas(Name name) {
    OwnerFact owner = byName.get(name);
    return owner == null || owner.ended() != null ? 0 : owner.parts().get(0).count();
  }

  public @Nullable OwnerFact get(String namespace, @Nullable Owner owner) {
    return owner == null ? null : withUid(namespace, owner.uid());
  }
}
