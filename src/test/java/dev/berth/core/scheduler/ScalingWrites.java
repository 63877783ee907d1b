package dev.berth.core.scheduler;

import dev.berth.autoscaling.PlaceholderManifest;
import dev.berth.config.Settings;
import dev.berth.core.commands.Command;
import dev.berth.core.commands.Placeholder;
import dev.berth.kube.json.Jsons;
import dev.berth.kube.json.LeanJson;
import dev.berth.kube.json.Trees;
import dev.berth.kube.scaling.NodeMarks;
import dev.berth.kube.scaling.PlaceholderPods;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;

/** Does in a pretend cluster what the autoscaling verticle would. */
record ScalingWrites(Store store, Settings settings) {
  void carryOut(Command.ForAutoscaling command, Instant now) {
    if (command instanceof Command.MarkNode mark) {
      Optional.ofNullable(store.nodes.get(mark.name())).ifPresent(node -> mark(node, mark));
      return;
    }
    Pod live = store.pods.get(command.name());
    Placeholder wanted = command instanceof Command.PutPlaceholder put ? put.placeholder() : null;
    if (live != null
        && wanted != null
        && live.getSpec().getNodeName() == null
        && wanted.isMetBy(PlaceholderPods.marks(live))) {
      return;
    }
    if (live != null) {
      store.deletePod(command.name());
    }
    if (wanted != null) {
      store.create(
          LeanJson.read(
              new PlaceholderManifest(settings.reservation()).of(wanted, "x").encode(), Pod.class));
      store.edit(
          command.name(),
          pod ->
              pod.getStatus()
                  .setConditions(
                      LeanJson.read(PlaceholderManifest.unschedulable(now).encode(), Pod.class)
                          .getStatus()
                          .getConditions()));
    }
  }

  private void mark(Node node, Command.MarkNode mark) {
    NodeMarks.patch(Jsons.of(node), mark.keptFrom(), mark.closed())
        .ifPresent(
            patch -> {
              merge(
                  node.getMetadata().getAnnotations(), Trees.at(patch, "metadata", "annotations"));
              merge(node.getMetadata().getLabels(), Trees.at(patch, "metadata", "labels"));
              store.put(node);
            });
  }

  private static void merge(Map<String, String> into, Object patch) {
    Trees.fields(patch)
        .forEach((key, value) -> into.compute((String) key, (same, old) -> (String) value));
  }
}
