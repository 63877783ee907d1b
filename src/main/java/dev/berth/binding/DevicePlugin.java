package dev.berth.binding;

import static dev.berth.kube.json.Trees.at;
import static dev.berth.kube.json.Trees.items;
import static dev.berth.kube.json.Trees.string;

import dev.berth.kube.client.KubeApi;
import dev.berth.kube.client.Unis;
import dev.berth.kube.convert.KaiFacts;
import dev.berth.kube.json.Fields;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodResourceClaimStatus;
import io.smallrye.mutiny.Uni;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/** Writes the DRA allocations that the scheduler made. */
record DevicePlugin(KubeApi api, ResourceClaims claims) implements Plugin {
  @Override
  public Uni<Void> prepare(Bind bind) {
    Object extended = part(bind, KaiFacts.EXTENDED_ALLOCATION);
    return eachClaim(
            bind,
            (entry, name) -> {
              Bind.require(
                  name.isPresent(), "the pod has no ResourceClaim for " + string(entry, "name"));
              return claims.reserve(bind, name.orElseThrow(), at(entry, "allocation"));
            })
        .chain(
            () ->
                extended == null
                    ? Uni.createFrom().voidItem()
                    : new ExtendedClaim(api, claims).prepare(bind, extended));
  }

  @Override
  public Uni<Void> rollBack(Bind bind) {
    List<Uni<Void>> steps = new ArrayList<>();
    if (part(bind, KaiFacts.EXTENDED_ALLOCATION) != null) {
      steps.add(new ExtendedClaim(api, claims).rollBack(bind));
    }
    return eachClaim(
            bind,
            (entry, name) -> {
              name.ifPresent(found -> steps.add(claims.release(bind, found)));
              return Uni.createFrom().voidItem();
            })
        .chain(
            () ->
                steps.isEmpty()
                    ? Uni.createFrom().voidItem()
                    : Uni.join().all(steps).andCollectFailures().replaceWithVoid());
  }

  /** The name of a template's claim is in the pod's status, which no fact has. */
  private Uni<Void> eachClaim(Bind bind, BiFunction<Object, Optional<String>, Uni<Void>> step) {
    List<Object> entries = List.copyOf(items(part(bind, KaiFacts.ALLOCATIONS)));
    return entries.isEmpty()
        ? Uni.createFrom().voidItem()
        : api.livePod(bind.pod.ref())
            .chain(
                pod ->
                    Unis.inOrder(
                        entries,
                        entry ->
                            step.apply(
                                entry,
                                pod.flatMap(live -> claimName(live, string(entry, "name"))))));
  }

  private static Optional<String> claimName(Pod pod, String name) {
    return Fields.list(pod.getSpec().getResourceClaims()).stream()
        .filter(claim -> name.equals(claim.getName()))
        .findFirst()
        .flatMap(
            claim ->
                Optional.ofNullable(claim.getResourceClaimName())
                    .or(
                        () ->
                            Fields.list(pod.getStatus().getResourceClaimStatuses()).stream()
                                .filter(status -> name.equals(status.getName()))
                                .findFirst()
                                .map(PodResourceClaimStatus::getResourceClaimName)));
  }

  private static @Nullable Object part(Bind bind, String field) {
    String devices = bind.request.devices();
    return devices == null ? null : new JsonObject(devices).getValue(field);
  }
}
