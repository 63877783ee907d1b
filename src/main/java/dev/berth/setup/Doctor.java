package dev.berth.setup;

import dev.berth.api.Names;
import dev.berth.config.Settings;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.cluster.LeaseFact;
import dev.berth.core.model.device.DeviceDemand;
import dev.berth.kube.calls.Leases;
import dev.berth.kube.calls.Webhooks;
import dev.berth.kube.client.ApiException;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.Reply;
import dev.berth.kube.client.Terms;
import dev.berth.kube.client.Transport;
import dev.berth.kube.convert.PodFacts;
import dev.berth.kube.json.Trees;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.Pod;
import io.vertx.core.json.JsonObject;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Checks a cluster, and changes nothing: what it creates is a dry run. */
public final class Doctor {
  private static final int OLDEST_MINOR = 30;
  private static final int TESTED_MINOR = 34;

  private static final String DRY_RUN = "?dryRun=All";
  private static final String LOGS = "see kubectl -n berth-system get pods, and their logs";

  private final Api api;
  private final Settings settings;
  private final String namespace;
  private boolean hasDraGpus;
  private final Shipped shipped = new Shipped();
  private final List<Finding> findings = new ArrayList<>();

  /** The webhook is tried with a pod in this namespace. */
  public Doctor(Transport transport, Settings settings, String namespace) {
    api = new Api(transport);
    this.settings = settings;
    this.namespace = namespace;
  }

  public List<Finding> examine() {
    findings.add(version());
    check("crds", () -> installed("crds", ApiType.CRD));
    check("rbac", () -> List.of(new Rights(api, shipped, settings).check()));
    if (!settings.observes()) {
      check("policies", () -> installed("policies", Shipped.POLICY, Shipped.BINDING));
      check("leader", this::leader);
      check("scc", () -> new SecurityContextConstraints(api).findings());
    }
    check("webhook", () -> List.of(webhook()));
    if (settings.sharing().enabled()) {
      check("sharing", () -> new SharingChecks(api, settings).findings());
    }
    check(
        "budgets",
        () -> new BudgetChecks(api, settings).findings(NodeChecks.gpuResources(api, settings)));
    check(
        "fairness",
        () -> new FairnessChecks(api, settings).findings(NodeChecks.gpuResources(api, settings)));
    check("autoscaling", () -> new AutoscalingChecks(api, settings).findings());
    check("requests", () -> new RequestChecks(api, settings).findings());
    check(
        "dra",
        () -> {
          DeviceChecks devices = new DeviceChecks(api, settings);
          hasDraGpus = devices.hasGpus();
          return devices.findings();
        });
    check("gpus", () -> NodeChecks.of(api, settings).findings(hasDraGpus));
    return List.copyOf(findings);
  }

  private void check(String name, Supplier<List<Finding>> check) {
    try {
      findings.addAll(check.get());
    } catch (ApiException e) {
      findings.add(
          Finding.error(name, String.valueOf(e.getMessage()), "run this again as a cluster admin"));
    }
  }

  /** A cluster that cannot be reached fails here, once. */
  private Finding version() {
    JsonObject version = api.send(Call.get("/version")).orFail("reach the cluster").json();
    int minor = Integer.parseInt("0" + Trees.string(version, "minor").replaceAll("\\D", ""));
    String name = "Kubernetes " + Trees.string(version, "gitVersion");
    return minor < OLDEST_MINOR
        ? Finding.error(
            "version",
            name + " lacks stable scheduling gates and admission policies",
            "upgrade to 1." + OLDEST_MINOR + " or later")
        : minor == TESTED_MINOR
            ? Finding.ok("version", name)
            : Finding.warning(
                "version",
                name + " has what Berth needs, but Berth is tested only on 1." + TESTED_MINOR,
                "try it with mode: observe first");
  }

  private List<Finding> installed(String check, ApiType... types) {
    List<String> missing =
        Stream.of(types)
            .flatMap(
                type ->
                    shipped
                        .keys(type, settings.sharing().blockVisibleDevices())
                        .filter(key -> api.get(type, key).isEmpty())
                        .map(key -> type.kind() + " " + key.name()))
            .toList();
    return List.of(
        missing.isEmpty()
            ? Finding.ok(check, "all are installed")
            : Finding.error(check, "missing: " + Finding.some(missing), Shipped.INSTALL));
  }

  private List<Finding> leader() {
    if (!settings.election().enabled()) {
      return List.of();
    }
    Reply reply = api.send(Leases.get(settings.election().lease()));
    LeaseFact lease =
        reply.notFound()
            ? null
            : Leases.read(reply.orFail("read the Lease").as(GenericKubernetesResource.class));
    if (lease == null || !Leases.isHeld(lease, Instant.now())) {
      return List.of(Finding.error("leader", "no replica leads, so nothing is placed", LOGS));
    }
    Finding leader = Finding.ok("leader", lease.holder() + " leads, in term " + lease.term());
    return lease.term() < 2 || refusesTerm(lease.term() - 1)
        ? List.of(leader)
        : List.of(
            leader,
            Finding.warning(
                "leader",
                "the API server accepts decisions of an earlier term",
                "install the policy berth-term; if it was deleted and made again, restart the API servers"));
  }

  private boolean refusesTerm(int term) {
    ApiType type = ApiType.of(ObjectKind.GANG);
    JsonObject gang =
        JsonObject.of(
            "apiVersion",
            type.apiVersion(),
            "kind",
            type.kind(),
            "metadata",
            JsonObject.of("generateName", "doctor-"),
            "spec",
            JsonObject.of("size", 1));
    return !api.send(
            Call.create(type.collection(Names.NAMESPACE) + DRY_RUN, Terms.mark(gang, term)))
        .ok();
  }

  private Finding webhook() {
    boolean wanted = settings.admission().enabled() && !settings.observes();
    List<String> missing =
        Webhooks.CONFIGURATIONS.stream()
            .filter(type -> api.get(type, Webhooks.CONFIGURATION_KEY).isEmpty())
            .map(ApiType::kind)
            .toList();
    if (!missing.isEmpty()) {
      return wanted
          ? Finding.error(
              "webhook",
              "missing: " + Finding.some(missing) + ", so no pod is gated",
              Shipped.INSTALL + "; if Berth only observes, say --set mode=observe")
          : Finding.ok("webhook", "none is installed, and none is wanted");
    }
    // One name stands for all that asks for DRA devices, as in the match condition.
    for (String resource :
        Stream.concat(
                settings.gpuResources().stream(),
                Stream.of(DeviceDemand.CLASS_RESOURCE + "any").filter(any -> settings.readsDra()))
            .toList()) {
      Reply reply =
          api.send(
              Call.create(
                  ApiType.of(ObjectKind.POD).collection(namespace) + DRY_RUN,
                  new TrialPods(settings, settings.reservation().image()).whole(resource)));
      if (!reply.ok()) {
        return reply.message().contains("berth.dev")
            ? Finding.error(
                "webhook",
                "GPU pods cannot be created: " + reply.message(),
                LOGS
                    + "; the API server must reach their port "
                    + settings.admission().listener().port()
                    + ": set the chart's platform, or hostNetwork")
            : Finding.warning(
                "webhook",
                "it could not be tried: " + reply.message(),
                "name a namespace that takes GPU pods, with -n");
      }
      if (wanted && !PodFacts.of(reply.as(Pod.class)).scheduling().gated()) {
        return Finding.error(
            "webhook",
            "a pod that asks for %s in %s is not gated".formatted(resource, namespace),
            "see that Berth does not only observe and that the namespace is not exempt; else "
                + Shipped.INSTALL);
      }
    }
    return Finding.ok("webhook", wanted ? "it gates GPU pods" : "it lets GPU pods in");
  }
}
