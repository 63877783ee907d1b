package dev.berth.kube.calls;

import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Ref;
import dev.berth.core.model.claim.ClaimFact;
import dev.berth.core.model.claim.VmFact;
import dev.berth.core.model.claim.VmiFact;
import dev.berth.core.model.cluster.BudgetSpec;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.device.ResourceClaimFact;
import dev.berth.core.model.gang.GangFact;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.preemption.PreemptionFact;
import dev.berth.kube.client.ApiPaths;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.KubeApi;
import dev.berth.kube.convert.BerthFacts;
import dev.berth.kube.convert.ClusterFacts;
import dev.berth.kube.convert.GangJson;
import dev.berth.kube.convert.KubeVirtFacts;
import dev.berth.kube.convert.PodFacts;
import dev.berth.kube.devices.DeviceFacts;
import dev.berth.kube.kinds.PreemptionJson;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.smallrye.mutiny.Uni;
import java.util.Optional;

/** Reads objects as they are now, where the watch's view is not good enough. */
public final class LiveReads {
  private final KubeApi api;

  public LiveReads(KubeApi api) {
    this.api = api;
  }

  /** The VMI, unless it is gone or its name is now another's. */
  public Uni<Optional<VmiFact>> vmi(Ref vmi) {
    return object(vmi).map(found -> found.map(KubeVirtFacts::vmi));
  }

  public Uni<Optional<VmFact>> vmOf(VmiFact vmi) {
    Ref vm = vmi.vm();
    return vm == null
        ? Uni.createFrom().item(Optional.empty())
        : object(vm).map(found -> found.map(KubeVirtFacts::vm));
  }

  public Uni<Optional<ClaimFact>> claim(Key key) {
    return object(ObjectKind.CLAIM, key).map(found -> found.map(BerthFacts::claim));
  }

  public Uni<Optional<GangFact>> gang(Key key) {
    return object(ObjectKind.GANG, key).map(found -> found.map(GangJson::read));
  }

  public Uni<Optional<PreemptionFact>> preemption(String name) {
    return object(ObjectKind.PREEMPTION, new Key("", name))
        .map(found -> found.map(PreemptionJson::read));
  }

  public Uni<Optional<BudgetSpec>> budget(String name) {
    return object(ObjectKind.BUDGET, new Key("", name))
        .map(found -> found.map(object -> BerthFacts.budget(object).spec()));
  }

  public Uni<Optional<ClassSpec>> gpuClass(String name) {
    return object(ObjectKind.CLASS, new Key("", name))
        .map(found -> found.map(object -> BerthFacts.gpuClass(object).spec()));
  }

  public Uni<Optional<PodFact>> pod(Key key) {
    return read(ApiPaths.pod(key), "pod " + key.name(), Pod.class)
        .map(found -> found.map(PodFacts::of));
  }

  public Uni<Optional<ResourceClaimFact>> resourceClaim(Key key) {
    return read(
            DeviceFacts.CLAIM.path(key),
            "ResourceClaim " + key.name(),
            GenericKubernetesResource.class)
        .map(found -> found.map(DeviceFacts::claim));
  }

  public Uni<Optional<NodeFact>> node(String name) {
    return read(ApiPaths.object("v1", "nodes", new Key("", name)), "node " + name, Node.class)
        .map(found -> found.map(ClusterFacts::node));
  }

  /** Whether a claim's user exists and has not ended. */
  public Uni<Boolean> isLive(Ref user) {
    return user.kind() == ObjectKind.VMI
        ? vmi(user).map(found -> found.filter(vmi -> !vmi.ended()).isPresent())
        : api.livePod(user)
            .map(found -> found.filter(pod -> !PodFacts.of(pod).finished()).isPresent());
  }

  public Uni<Optional<GenericKubernetesResource>> object(Ref ref) {
    return object(ref.kind(), ref.key())
        .map(found -> found.filter(object -> ref.uid().equals(object.getMetadata().getUid())));
  }

  private Uni<Optional<GenericKubernetesResource>> object(ObjectKind kind, Key key) {
    return read(
        ApiPaths.of(kind, key), kind.noun() + " " + key.name(), GenericKubernetesResource.class);
  }

  private <T> Uni<Optional<T>> read(String path, String what, Class<T> type) {
    return api.persist(Call.get(path))
        .map(
            reply ->
                reply.notFound()
                    ? Optional.empty()
                    : Optional.of(reply.orFail("read " + what).as(type)));
  }
}
