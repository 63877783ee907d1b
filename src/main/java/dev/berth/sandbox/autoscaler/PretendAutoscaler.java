package dev.berth.sandbox.autoscaler;

import dev.berth.api.Names;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs a {@link Provider} on a cluster, with the pools that ConfigMaps in Berth's namespace
 * describe.
 */
public final class PretendAutoscaler implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(PretendAutoscaler.class);

  private final KubernetesClient client;
  private final Provider provider;
  private final Set<String> reported = new HashSet<>();
  private final ScheduledExecutorService loop =
      Executors.newSingleThreadScheduledExecutor(
          task -> {
            Thread thread = new Thread(task, "autoscaler");
            thread.setDaemon(true);
            return thread;
          });

  /** Starts to play the provider of this name, with one round in each period. */
  public PretendAutoscaler(KubernetesClient client, String name, Duration period) {
    this.client = client;
    provider = new Provider(name);
    var unused =
        loop.scheduleWithFixedDelay(this::round, 0, period.toMillis(), TimeUnit.MILLISECONDS);
  }

  private void round() {
    try {
      List<Pool> pools = pools();
      if (!pools.isEmpty()) {
        Provider.Changes changes =
            provider.next(
                Instant.now(),
                pools,
                client.nodes().list().getItems(),
                client.pods().inAnyNamespace().list().getItems());
        changes.started().forEach(node -> client.resource(node).create());
        changes.retainted().forEach(node -> client.resource(node).lockResourceVersion().update());
        changes.removed().forEach(node -> client.resource(node).delete());
      }
    } catch (RuntimeException e) {
      if (!loop.isShutdown()) {
        report("The pretend autoscaler will try again: " + e.getMessage());
      }
    }
  }

  private List<Pool> pools() {
    List<Pool> pools = new ArrayList<>();
    for (ConfigMap map :
        client.configMaps().inNamespace(Names.NAMESPACE).withLabel(Pool.LABEL).list().getItems()) {
      try {
        pools.add(Pool.of(map));
      } catch (IllegalArgumentException e) {
        report("The pool " + map.getMetadata().getName() + " is left out: " + e.getMessage());
      }
    }
    return pools;
  }

  private void report(String problem) {
    if (reported.add(problem)) {
      LOG.warn("{}", problem);
    }
  }

  /** Returns once the round under way has ended. */
  @Override
  public void close() {
    loop.shutdown();
    try {
      var unused = loop.awaitTermination(10, TimeUnit.SECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
