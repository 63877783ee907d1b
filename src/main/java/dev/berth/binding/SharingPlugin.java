package dev.berth.binding;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.api.KaiNames;
import dev.berth.core.model.pod.SharedMaps;
import dev.berth.kube.calls.DeviceNames;
import dev.berth.kube.calls.SharedMapWriter;
import io.smallrye.mutiny.Uni;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * Tells a sharer its GPUs.
 *
 * @param cdi null unless the plugin's own arguments say
 */
record SharingPlugin(SharedMapWriter maps, @Nullable Boolean cdi) implements Plugin {
  @Override
  public Uni<Void> prepare(Bind bind) {
    if (!bind.request.shared()) {
      return Uni.createFrom().voidItem();
    }
    SharedMaps names = bind.pod.sharing().maps();
    String portion = bind.request.portion();
    Bind.require(names != null, "the pod has no annotation " + KaiNames.SHARED_MAP);
    Bind.require(portion != null, "the request has no receivedGPU");
    bind.annotations.putAll(
        DeviceNames.annotations(bind.injection, requireNonNull(names).container(), bind.gpuIds));
    return maps.write(
        bind.pod.ref(),
        names,
        new SharedMapWriter.Contents(
            bind.gpuIds,
            requireNonNullElse(cdi, bind.injection.cdi()),
            requireNonNull(portion),
            OptionalLong.empty()));
  }

  @Override
  public Uni<Void> rollBack(Bind bind) {
    SharedMaps names = bind.pod.sharing().maps();
    return names == null || !bind.request.shared()
        ? Uni.createFrom().voidItem()
        : maps.remove(bind.pod.ref(), names);
  }
}
