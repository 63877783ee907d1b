package dev.berth.binding;

import static java.util.Objects.requireNonNull;

import dev.berth.api.KaiNames;
import dev.berth.core.model.Quantities;
import dev.berth.core.model.cluster.GpuLabels;
import dev.berth.kube.client.ApiPaths;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.KubeApi;
import dev.berth.kube.json.Fields;
import io.smallrye.mutiny.Uni;
import io.vertx.core.json.JsonObject;
import java.math.BigDecimal;

/** Gives a sharer the memory limit that HAMi-core enforces. It goes with the map on a rollback. */
record HamiPlugin(KubeApi api) implements Plugin {
  @Override
  public Uni<Void> prepare(Bind bind) {
    if (!bind.request.shared()) {
      return Uni.createFrom().voidItem();
    }
    String label = bind.node.labels().getOrDefault(GpuLabels.MEMORY_LABEL, "");
    long limit =
        Quantities.parse(Fields.text(bind.request.portion()))
            .filter(portion -> label.matches("\\d{1,18}"))
            .map(portion -> portion.multiply(new BigDecimal(label)).longValue())
            .orElse(0L);
    // HAMi-core reads a limit of zero as no limit.
    Bind.require(
        limit > 0,
        "no memory limit follows from the portion and the node's label " + GpuLabels.MEMORY_LABEL);
    String name = requireNonNull(bind.pod.sharing().maps()).main();
    return api.persist(
            Call.mergePatch(
                ApiPaths.object("v1", "configmaps", bind.inNamespace(name)),
                JsonObject.of("data", JsonObject.of(KaiNames.MEMORY_LIMIT, limit + "m"))))
        .invoke(reply -> reply.orFail("write ConfigMap " + name))
        .replaceWithVoid();
  }
}
