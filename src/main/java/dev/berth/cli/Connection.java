package dev.berth.cli;

import static java.util.Objects.requireNonNullElse;

import dev.berth.config.Settings;
import dev.berth.kube.client.ApiPaths;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.Reply;
import dev.berth.kube.client.Transport;
import dev.berth.kube.convert.HistogramJson;
import dev.berth.kube.manifests.Document;
import dev.berth.kube.manifests.InputException;
import dev.berth.kube.manifests.Scenario;
import dev.berth.plan.Listing;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.time.Instant;
import java.util.List;

/** A command's blocking way to the cluster. */
final class Connection implements AutoCloseable {
  private final KubernetesClient client;
  final Transport transport;

  Connection(ClusterOptions options, Settings settings) {
    client = Controller.connect(settings, options.kubeconfig, options.context);
    transport = new Transport(client, settings.api(), new SimpleMeterRegistry());
  }

  /** That of the kubeconfig's context. */
  String namespace() {
    return requireNonNullElse(client.getNamespace(), "default");
  }

  /**
   * The settings that decisions depend on: those that the leader has published, under any that the
   * user gives.
   */
  Settings settings(SettingsOptions given) {
    Reply reply =
        transport.send(Call.get(ApiPaths.object("v1", "configmaps", HistogramJson.KEY))).join();
    return given.load(reply.ok() ? HistogramJson.settings(reply.json()) : List.of());
  }

  /** The whole cluster; or for a user who may not read that, one namespace. */
  Scenario widest(String namespace, SettingsOptions given, OutputOptions output) {
    try {
      return scenario(new Listing(transport).all(), "", given, output);
    } catch (Listing.ForbiddenException asATenant) {
      return within(namespace, given, output);
    }
  }

  /** What anybody who may view a namespace can read. */
  Scenario within(String namespace, SettingsOptions given, OutputOptions output) {
    return scenario(new Listing(transport).within(namespace), namespace, given, output);
  }

  /** An object that cannot be read is reported and left out. */
  private Scenario scenario(
      List<Document> listed, String namespace, SettingsOptions given, OutputOptions output) {
    Settings settings = settings(given);
    Scenario scenario =
        new Scenario(
                new Listing(transport).installed(!settings.observes()), settings, Instant.now())
            .live(namespace);
    for (Document document : listed) {
      try {
        scenario.add(document, "default");
      } catch (InputException unreadable) {
        output.remark("Leaving out an object of " + unreadable.getMessage());
      }
    }
    return scenario;
  }

  @Override
  public void close() {
    transport.close();
    client.close();
  }
}
