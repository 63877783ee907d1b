package dev.berth.reservation;

import dev.berth.bus.Addresses;
import dev.berth.bus.Bus;
import dev.berth.core.commands.Command;
import dev.berth.core.model.Ref;
import dev.berth.core.model.pod.PodFact;
import dev.berth.kube.client.ApiPaths;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.KubeApi;
import dev.berth.kube.client.Reply;
import dev.berth.kube.convert.PodFacts;
import io.smallrye.mutiny.Uni;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Deletes the sharers of a GPU that is no longer reserved, and so may be handed to another pod. */
final class StrandedSharers {
  private static final Logger LOG = LoggerFactory.getLogger(StrandedSharers.class);

  private final KubeApi api;
  private final Bus bus;

  StrandedSharers(KubeApi api, Bus bus) {
    this.api = api;
    this.bus = bus;
  }

  /** Deletes a pod if, read live, it still uses the group. */
  Uni<Void> delete(Ref pod, String group) {
    return api.livePod(pod)
        .chain(
            live ->
                live.map(PodFacts::of).filter(fact -> stillUses(fact, group)).isEmpty()
                    ? Uni.createFrom().voidItem()
                    : api.persist(Call.delete(ApiPaths.pod(pod.key()), pod.uid()))
                        .invoke(reply -> report(pod, group, reply))
                        .replaceWithVoid());
  }

  private static boolean stillUses(PodFact pod, String group) {
    return !pod.finished() && !pod.terminating() && pod.sharing().groups().contains(group);
  }

  private void report(Ref pod, String group, Reply reply) {
    if (!reply.gone()) {
      throw reply.failure("delete pod " + pod);
    }
    String why =
        "Deleted, because the reservation pod of its GPU group %s no longer holds that GPU, which could be given to another pod"
            .formatted(group);
    LOG.warn("Pod {}: {}", pod, why);
    bus.send(Addresses.STATUS, List.of(new Command.Announce(pod, "ReservationLost", why)));
  }
}
