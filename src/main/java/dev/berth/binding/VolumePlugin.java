package dev.berth.binding;

import static dev.berth.binding.Bind.require;

import dev.berth.core.model.Key;
import dev.berth.core.model.Owner;
import dev.berth.core.model.cluster.NodeTerm;
import dev.berth.core.model.storage.StorageClassFact;
import dev.berth.core.model.storage.VolumeClaimFact;
import dev.berth.kube.client.ApiException;
import dev.berth.kube.client.ApiPaths;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.KubeApi;
import dev.berth.kube.client.Reply;
import dev.berth.kube.client.Unis;
import dev.berth.kube.json.Fields;
import dev.berth.kube.kinds.StorageFacts;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.PersistentVolume;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaim;
import io.fabric8.kubernetes.api.model.PersistentVolumeList;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.storage.StorageClass;
import io.smallrye.mutiny.Uni;
import io.vertx.core.json.JsonObject;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Has the pod's claims bound to volumes that its node can mount. It only says which volume, or
 * which node; Kubernetes' own controller and the provisioners do the rest, and nothing can be
 * undone.
 */
record VolumePlugin(KubeApi api, StorageWaits waits, Duration timeout) implements Plugin {
  private static final String SELECTED_NODE = "volume.kubernetes.io/selected-node";

  /** Two pods can choose one volume. The loser chooses again. */
  private static final int CONFLICT_TRIES = 32;

  /** What is to be done for an unbound claim. With no volume, one is provisioned. */
  private record Step(PersistentVolumeClaim claim, @Nullable PersistentVolume volume) {
    Key key() {
      return StorageFacts.volumeClaim(claim).key();
    }
  }

  @Override
  public Uni<Void> prepare(Bind bind) {
    if (bind.pod.demand().volumeClaims().isEmpty()) {
      return Uni.createFrom().voidItem();
    }
    long deadline = System.nanoTime() + timeout.toNanos();
    return api.livePod(bind.pod.ref())
        .map(pod -> pod.orElseThrow(() -> new ApiException("the pod is gone")))
        .chain(pod -> choose(bind, pod, 1))
        .chain(
            steps ->
                Unis.inOrder(
                    steps,
                    step -> waits.until(bind, keys(step), deadline, () -> isBound(bind, step))));
  }

  private Uni<List<Step>> choose(Bind bind, Pod pod, int tried) {
    List<PersistentVolumeClaim> unbound = new ArrayList<>();
    List<Step> steps = new ArrayList<>();
    List<Reply> conflicts = new ArrayList<>();
    return Unis.inOrder(
            bind.pod.demand().volumeClaims().stream().distinct().toList(),
            name -> claim(bind.inNamespace(name)).chain(claim -> check(bind, pod, claim, unbound)))
        .chain(() -> unbound.isEmpty() ? Uni.createFrom().voidItem() : plan(bind, unbound, steps))
        .chain(
            () -> Unis.inOrder(steps, step -> write(bind, step, tried < CONFLICT_TRIES, conflicts)))
        .chain(
            () ->
                conflicts.isEmpty() ? Uni.createFrom().item(steps) : choose(bind, pod, tried + 1));
  }

  private Uni<?> check(
      Bind bind, Pod pod, PersistentVolumeClaim claim, List<PersistentVolumeClaim> unbound) {
    VolumeClaimFact fact = StorageFacts.volumeClaim(claim);
    String name = fact.key().name();
    String what = "PersistentVolumeClaim " + name;
    boolean ephemeral =
        pod.getSpec().getVolumes().stream()
            .anyMatch(
                v ->
                    v.getEphemeral() != null
                        && name.equals(bind.pod.ref().name() + "-" + v.getName()));
    Owner owner = Fields.controller(claim.getMetadata());
    require(
        !ephemeral || (owner != null && owner.uid().equals(bind.pod.uid())),
        what + " was not made for this pod");
    require(!fact.terminating(), what + " is being deleted");
    require(
        claim.getStatus() == null || !"Lost".equals(claim.getStatus().getPhase()),
        what + " has lost its volume");
    String volume = fact.volume();
    if (volume != null) {
      require(fact.bound(), what + " names a volume and is not bound to it yet");
      return reachable(bind, volume);
    }
    require(
        fact.selectedNode() == null || bind.node.name().equals(fact.selectedNode()),
        what + " is being provisioned for node " + fact.selectedNode());
    unbound.add(claim);
    return Uni.createFrom().voidItem();
  }

  /** The smallest claims choose first. Nothing is written unless all can be served. */
  private Uni<Void> plan(Bind bind, List<PersistentVolumeClaim> unbound, List<Step> steps) {
    unbound.sort(
        Comparator.comparingLong(claim -> StorageFacts.volumeClaim(claim).shape().bytes()));
    return api.persist(Call.get(ApiPaths.collection("v1", "", "persistentvolumes")))
        .map(
            reply ->
                new ArrayList<>(
                    reply
                        .orFail("list PersistentVolumes")
                        .as(PersistentVolumeList.class)
                        .getItems()))
        .chain(
            free ->
                Unis.inOrder(
                    unbound,
                    claim ->
                        storageClass(claim)
                            .invoke(found -> steps.add(step(bind, claim, found, free)))));
  }

  private static Step step(
      Bind bind,
      PersistentVolumeClaim claim,
      StorageClassFact storageClass,
      List<PersistentVolume> free) {
    VolumeClaimFact fact = StorageFacts.volumeClaim(claim);
    String what = "PersistentVolumeClaim " + fact.key().name();
    require(
        storageClass.waitsForPod(), what + " is not bound, and its class does not wait for a pod");
    PersistentVolume volume =
        fact.selectedNode() != null ? null : VolumeMatch.of(claim, bind.node, free).orElse(null);
    free.remove(volume);
    require(
        volume != null
            || (storageClass.provisions() && NodeTerm.anyMatch(storageClass.reach(), bind.node)),
        "no volume for " + what + " exists or can be made on this node");
    return new Step(claim, volume);
  }

  private Uni<?> write(Bind bind, Step step, boolean mayRetry, List<Reply> conflicts) {
    PersistentVolume volume = step.volume();
    ObjectMeta claim = step.claim().getMetadata();
    JsonObject metadata =
        JsonObject.of(
            "resourceVersion",
            (volume == null ? claim : volume.getMetadata()).getResourceVersion());
    JsonObject patch = JsonObject.of("metadata", metadata);
    if (volume == null) {
      metadata.put("annotations", JsonObject.of(SELECTED_NODE, bind.node.name()));
    } else {
      if (volume.getSpec().getClaimRef() == null) {
        metadata.put("annotations", JsonObject.of("pv.kubernetes.io/bound-by-controller", "yes"));
      }
      patch.put(
          "spec",
          JsonObject.of(
              "claimRef",
              JsonObject.of(
                  "apiVersion",
                  "v1",
                  "kind",
                  "PersistentVolumeClaim",
                  "namespace",
                  claim.getNamespace(),
                  "name",
                  claim.getName(),
                  "uid",
                  claim.getUid())));
    }
    String path =
        volume == null ? claimPath(step.key()) : volumePath(volume.getMetadata().getName());
    return api.persist(Call.mergePatch(path, patch))
        .invoke(
            reply -> {
              if (reply.conflict() && mayRetry) {
                conflicts.add(reply);
              } else {
                reply.orFail("choose a volume for PersistentVolumeClaim " + claim.getName());
              }
            });
  }

  /**
   * A provisioner gives up by removing the annotation, and the controller by removing the
   * reference.
   */
  private Uni<Boolean> isBound(Bind bind, Step step) {
    String what = "PersistentVolumeClaim " + step.key().name();
    PersistentVolume chosen = step.volume();
    return claim(step.key())
        .map(StorageFacts::volumeClaim)
        .chain(
            fact -> {
              String volume = fact.volume();
              if (fact.bound() && volume != null) {
                return reachable(bind, volume).replaceWith(true);
              }
              if (chosen == null) {
                require(
                    bind.node.name().equals(fact.selectedNode()),
                    "no volume could be provisioned for " + what);
                return Uni.createFrom().item(false);
              }
              return reachable(bind, chosen.getMetadata().getName())
                  .invoke(
                      now ->
                          require(
                              StorageFacts.volume(now)
                                  .isFor(StorageFacts.volumeClaim(step.claim())),
                              "the volume for " + what + " was taken back"))
                  .replaceWith(false);
            });
  }

  private static List<Key> keys(Step step) {
    PersistentVolume volume = step.volume();
    return volume == null
        ? List.of(step.key())
        : List.of(step.key(), new Key("", volume.getMetadata().getName()));
  }

  private Uni<PersistentVolume> reachable(Bind bind, String name) {
    return read(volumePath(name), "PersistentVolume " + name, PersistentVolume.class)
        .invoke(
            volume ->
                require(
                    StorageFacts.volume(volume).reaches(bind.node),
                    "the node cannot mount PersistentVolume " + name));
  }

  private Uni<PersistentVolumeClaim> claim(Key key) {
    return read(claimPath(key), "PersistentVolumeClaim " + key.name(), PersistentVolumeClaim.class);
  }

  private Uni<StorageClassFact> storageClass(PersistentVolumeClaim claim) {
    String name = StorageFacts.volumeClaim(claim).shape().storageClass();
    require(
        !name.isEmpty(),
        "PersistentVolumeClaim "
            + claim.getMetadata().getName()
            + " is not bound, and has no class");
    return read(
            ApiPaths.object("storage.k8s.io/v1", "storageclasses", new Key("", name)),
            "StorageClass " + name,
            StorageClass.class)
        .map(StorageFacts::storageClass);
  }

  private <T> Uni<T> read(String path, String what, Class<T> type) {
    return api.persist(Call.get(path)).map(reply -> reply.orFail("read " + what).as(type));
  }

  private static String claimPath(Key key) {
    return ApiPaths.object("v1", "persistentvolumeclaims", key);
  }

  private static String volumePath(String name) {
    return ApiPaths.object("v1", "persistentvolumes", new Key("", name));
  }
}
