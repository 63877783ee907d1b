package dev.berth.testing;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.Names;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.client.KubernetesClient;
import org.junit.jupiter.api.Test;

class PromisesIT {
  private static final String NAME = "promises-under-test";

  @Test
  void theWatcherRemembersAPromiseThatWasBrokenOnlyForAMoment() {
    KubernetesClient client = SharedSandbox.get().admin();
    Node withoutGpus = new NodeBuilder().withNewMetadata().withName(NAME).endMetadata().build();
    Pod released =
        new PodBuilder()
            .withNewMetadata()
            .withNamespace("kube-system")
            .withName(NAME)
            .addToAnnotations(Names.NODE, NAME)
            .endMetadata()
            .withNewSpec()
            .withSchedulerName("nobody")
            .addNewContainer()
            .withName("main")
            .withImage("none")
            .withNewResources()
            .addToLimits("nvidia.com/gpu", new Quantity("1"))
            .endResources()
            .endContainer()
            .endSpec()
            .build();

    try (Promises.Watcher watcher = Promises.watch(client)) {
      client.resource(withoutGpus).create();
      client.resource(released).create();
      assertThat(Promises.broken(client)).anyMatch(finding -> finding.contains(NAME));
      assertThat(Promises.unsettled(client)).noneMatch(finding -> finding.contains(NAME));
      client.resource(released).delete();

      assertThat(Promises.broken(client)).noneMatch(finding -> finding.contains(NAME));
      assertThat(watcher.broken()).anyMatch(finding -> finding.contains(NAME));
    } finally {
      client.resource(released).delete();
      client.resource(withoutGpus).delete();
    }
  }
}
