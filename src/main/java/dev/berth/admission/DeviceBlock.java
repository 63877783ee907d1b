package dev.berth.admission;

import dev.berth.api.KaiNames;
import dev.berth.core.model.Resources;
import dev.berth.core.sharing.FractionContainer;
import dev.berth.kube.json.Fields;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Keeps containers from reaching GPUs through {@code NVIDIA_VISIBLE_DEVICES}. */
final class DeviceBlock {
  private static final Set<String> HARMLESS = Set.of("void", "none", "");

  private DeviceBlock() {}

  /** Hides the GPUs from each container that asks for none. Returns why the pod must be refused. */
  static Optional<String> apply(Draft pod, @Nullable FractionContainer sharer) {
    for (boolean init : List.of(true, false)) {
      List<JsonObject> containers = Draft.items(pod.spec(), init ? "initContainers" : "containers");
      for (int index = 0; index < containers.size(); index++) {
        JsonObject container = containers.get(index);
        if (new FractionContainer(init, index).equals(sharer)) {
          continue;
        }
        if (!requestsGpus(container)) {
          Draft.putNamed(
              container, "env", JsonObject.of("name", KaiNames.VISIBLE_DEVICES, "value", "void"));
        } else if (Draft.items(container, "env").stream().anyMatch(DeviceBlock::namesDevices)) {
          return Optional.of(
              "container %s sets %s, which may only be void, none or empty"
                  .formatted(container.getString("name"), KaiNames.VISIBLE_DEVICES));
        }
      }
    }
    return Optional.empty();
  }

  private static boolean requestsGpus(JsonObject container) {
    JsonObject resources = container.getJsonObject("resources", new JsonObject());
    return Stream.of("requests", "limits")
        .flatMap(part -> resources.getJsonObject(part, new JsonObject()).stream())
        .filter(
            amount ->
                amount.getKey().equals(Resources.GPU)
                    || amount.getKey().startsWith("nvidia.com/mig-"))
        .anyMatch(amount -> !String.valueOf(amount.getValue()).equals("0"));
  }

  private static boolean namesDevices(JsonObject env) {
    return KaiNames.VISIBLE_DEVICES.equals(env.getString("name"))
        && (env.getValue("valueFrom") != null
            || !HARMLESS.contains(Fields.text(env.getString("value"))));
  }
}
