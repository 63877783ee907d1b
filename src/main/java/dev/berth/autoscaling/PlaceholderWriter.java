package dev.berth.autoscaling;

import dev.berth.config.ReservationSettings;
import dev.berth.core.commands.Placeholder;
import dev.berth.core.model.Key;
import dev.berth.core.model.device.DeviceAsk;
import dev.berth.core.model.pod.PlaceholderMarks;
import dev.berth.kube.client.ApiPaths;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.KubeApi;
import dev.berth.kube.client.Reply;
import dev.berth.kube.client.Unis;
import dev.berth.kube.devices.DeviceAsks;
import dev.berth.kube.devices.DeviceFacts;
import dev.berth.kube.json.Fields;
import dev.berth.kube.scaling.PlaceholderPods;
import io.fabric8.kubernetes.api.model.Pod;
import io.smallrye.mutiny.Uni;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.IntStream;

/** Makes, replaces and deletes placeholder pods. Each step is safe to repeat. */
record PlaceholderWriter(KubeApi api, ReservationSettings settings) {
  /** The condition comes last, so a pod that has it has its ResourceClaims too. */
  Uni<Void> put(Placeholder placeholder) {
    return create(placeholder)
        .chain(
            reply -> reply.conflict() ? adoptOrReplace(placeholder) : Uni.createFrom().item(reply))
        .map(reply -> reply.orFail("create a placeholder").as(Pod.class))
        .call(pod -> claimDevices(placeholder, pod))
        .chain(
            () ->
                api.persist(
                    Call.strategicPatch(
                            path(placeholder.name()) + "/status",
                            PlaceholderManifest.unschedulable(Instant.now()))
                        .briefly()))
        .invoke(reply -> reply.orFail("mark a placeholder as unschedulable"))
        .replaceWithVoid();
  }

  /** One try only, since releases may be waiting for it. */
  Uni<Void> delete(String name) {
    return api.send(Call.deleteNow(path(name), null))
        .invoke(
            reply -> {
              if (!reply.gone()) {
                throw reply.failure("delete a placeholder");
              }
            })
        .replaceWithVoid();
  }

  private Uni<Reply> create(Placeholder placeholder) {
    String unique = Integer.toHexString(ThreadLocalRandom.current().nextInt());
    return api.persist(
        Call.create(
            ApiPaths.collection("v1", settings.namespace(), "pods"),
            new PlaceholderManifest(settings).of(placeholder, unique)));
  }

  /** A pod's affinity and requests cannot be changed. */
  private Uni<Reply> adoptOrReplace(Placeholder placeholder) {
    return api.persist(Call.get(path(placeholder.name())))
        .chain(
            live ->
                live.ok() && suits(placeholder, live.as(Pod.class))
                    ? Uni.createFrom().item(live)
                    : delete(placeholder.name()).chain(() -> create(placeholder)));
  }

  private static boolean suits(Placeholder placeholder, Pod pod) {
    PlaceholderMarks marks = PlaceholderPods.marks(pod);
    return marks != null
        && placeholder.isMetBy(marks)
        && Fields.text(pod.getSpec().getNodeName()).isEmpty();
  }

  private Uni<Void> claimDevices(Placeholder placeholder, Pod pod) {
    List<DeviceAsk> asks = placeholder.spec().devices();
    return Unis.inOrder(
        IntStream.range(0, asks.size()).boxed().toList(),
        i -> {
          Key key =
              new Key(
                  settings.namespace(),
                  pod.getSpec().getResourceClaims().get(i).getResourceClaimName());
          return api.persist(
                  Call.create(
                      DeviceFacts.CLAIM.collection(key.namespace()),
                      DeviceAsks.claim(
                          key, placeholder.name(), pod.getMetadata().getUid(), asks.get(i))))
              .invoke(
                  reply -> {
                    if (!reply.conflict()) {
                      reply.orFail("create a placeholder's ResourceClaim");
                    }
                  });
        });
  }

  private String path(String name) {
    return ApiPaths.pod(new Key(settings.namespace(), name));
  }
}
