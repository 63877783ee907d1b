package dev.berth.faults;

import static org.awaitility.Awaitility.await;

import dev.berth.testing.OwnSandbox;
import dev.berth.testing.TenantEdits;
import dev.berth.testing.TestCluster;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.UnaryOperator;
import java.util.random.RandomGenerator;

/** A tenant with the role edit, who relabels and orphans a pod and then asks for its GPUs again. */
final class Editor implements AutoCloseable {
  final AtomicInteger edits = new AtomicInteger();
  private final KubernetesClient client;

  Editor(OwnSandbox own) throws IOException {
    Config config = Config.fromKubeconfig(Files.readString(own.sandbox.adminKubeconfig()));
    config.setImpersonateUsername("tenant");
    config.setRequestRetryBackoffLimit(0);
    client = new KubernetesClientBuilder().withConfig(config).build();
  }

  static void prepare(OwnSandbox own) {
    Churn.TENANTS.forEach(
        name ->
            own.kubectl(
                "create",
                "rolebinding",
                "tenant",
                "--clusterrole=edit",
                "--user=tenant",
                "-n",
                name));
  }

  /** Returns once Berth has decided on the copy, and that is gone again. */
  void editAndCopy(Pod written, UnaryOperator<Pod> seen, RandomGenerator random) {
    for (int i = 0; i < 3; i++) {
      Churn.persist(
          () ->
              client
                  .resource(written)
                  .edit(
                      pod -> {
                        TenantEdits.any(pod.getMetadata(), List.of(), random);
                        return pod;
                      }));
      edits.incrementAndGet();
    }
    Pod copy =
        new PodBuilder(written)
            .editMetadata()
            .withName(written.getMetadata().getName() + "-copy")
            .endMetadata()
            .build();
    Churn.persist(() -> client.resource(copy).create());
    await()
        .alias(copy.getMetadata().getName() + " runs or says why not")
        .atMost(Churn.PATIENCE)
        .pollInSameThread()
        .dontCatchUncaughtExceptions()
        .until(
            () -> seen.apply(copy),
            pod ->
                pod != null
                    && (pod.getSpec().getSchedulingGates().isEmpty()
                        || TestCluster.waiting(pod).isPresent()));
    Churn.persist(() -> client.resource(copy).delete());
  }

  @Override
  public void close() {
    client.close();
  }
}
