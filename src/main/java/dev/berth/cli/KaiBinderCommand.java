package dev.berth.cli;

import static java.util.Objects.requireNonNullElse;

import dev.berth.api.KaiNames;
import dev.berth.config.ConfigException;
import dev.berth.config.Settings;
import dev.berth.core.model.Key;
import dev.berth.core.planning.SchedulerConfig;
import dev.berth.kube.json.Fields;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "kai-binder",
    mixinStandardHelpOptions = true,
    showDefaultValues = true,
    sortOptions = false,
    description =
        "Carries out KAI's BindRequests and nothing else, with the flags of KAI's binder.")
final class KaiBinderCommand implements Callable<Integer> {
  private static final String RR = "--resource-reservation-";
  private static final Pattern ADDRESS = Pattern.compile("\\[?(.*?)]?:(\\d{1,5})");

  @Option(names = "--scheduler-name", description = "The scheduler whose sharers it looks after.")
  String schedulerName = KaiNames.SCHEDULER;

  @Option(names = RR + "namespace", description = "Where reservation pods go.")
  @Nullable String namespace;

  @Option(names = RR + "service-account", description = "Their service account.")
  @Nullable String serviceAccount;

  @Option(names = RR + "app-label", description = "Their app label.")
  @Nullable String appLabel;

  @Option(
      names = RR + "pod-image",
      description =
          "Their image. One with \"reservation\" in its name is KAI's, and runs as it is.")
  @Nullable String image;

  @Option(names = RR + "allocation-timeout", description = "Seconds for one to report its GPU.")
  int allocationTimeout = 40;

  @Option(names = RR + "pod-resources", paramLabel = "JSON", description = "Their resources.")
  @Nullable String resources;

  @Option(names = RR + "pod-security-context", paramLabel = "JSON", description = "Their context.")
  @Nullable String podContext;

  @Option(
      names = RR + "container-security-context",
      paramLabel = "JSON",
      description = "That of their container.")
  @Nullable String containerContext;

  @Option(names = "--runtime-class-name", description = "Their runtime class.")
  @Nullable String runtimeClass;

  @Option(names = "--scale-adjust-namespace", description = "Where KAI's scaling pods are.")
  @Nullable String scaleAdjustNamespace;

  @Option(names = "--max-concurrent-reconciles", description = "Calls in flight. Waits take none.")
  int concurrency = 10;

  @Option(names = "--qps", description = "Calls per second, for each kind of object.")
  double qps = 50;

  @Option(names = "--burst", description = "Calls that may exceed that rate.")
  int burst = 300;

  @Option(
      names = "--rate-limiter-base-delay",
      description = "Seconds until a status is tried again.")
  int baseDelay = 1;

  @Option(names = "--rate-limiter-max-delay", description = "What that doubles up to.")
  int maxDelay = 60;

  @Option(names = "--metrics-bind-address", description = "Serves /metrics; 0 for none.")
  String metricsAddress = ":8080";

  @Option(
      names = "--health-probe-bind-address",
      description = "Serves /healthz and /readyz; 0 for none.")
  String probeAddress = ":8081";

  @Option(
      names = "--leader-elect",
      arity = "0..1",
      description = "Bind only while holding KAI's Lease.")
  boolean leaderElect;

  @Option(names = "--leader-election-namespace", description = "Where that is. Default: its own.")
  @Nullable String leaseNamespace;

  @Option(names = "--fake-gpu-nodes", arity = "0..1", description = "Reserve with an idle ubuntu.")
  boolean fakeGpuNodes;

  @Option(names = "--plugins", paramLabel = "JSON", description = "As the setting binder.plugins.")
  @Nullable String plugins;

  @Option(
      names = "--hami-core-enabled",
      arity = "0..1",
      description = "Turn on the plugin hamicore.")
  boolean hamiCore;

  @Option(names = "--cdi-enabled", arity = "0..1", description = "Name GPUs as CDI devices.")
  boolean cdi;

  @Option(names = "--volume-binding-timeout-seconds", description = "Seconds to wait for volumes.")
  @Nullable Integer volumeTimeout;

  @Option(
      names = {"--gpu-sharing-enabled", "--block-nvidia-visible-devices", "--zap-devel"},
      arity = "0..1",
      hidden = true)
  List<Boolean> ignoredSwitches = new ArrayList<>();

  @Option(
      names = {
        "--gpu-fraction-runtime-class-name",
        "--feature-gates",
        "--zap-log-level",
        "--zap-encoder",
        "--zap-stacktrace-level",
        "--zap-time-encoding"
      },
      hidden = true)
  List<String> ignoredValues = new ArrayList<>();

  @Mixin ClusterOptions cluster = new ClusterOptions();

  @Override
  public Integer call() {
    Settings settings = settings();
    Setup setup =
        new Setup(
            SchedulerConfig.Role.ONLY_BINDING,
            Stream.concat(
                    listener("--metrics-bind-address", metricsAddress),
                    probeAddress.equals(metricsAddress)
                        ? Stream.empty()
                        : listener("--health-probe-bind-address", probeAddress))
                .toList(),
            leaderElect ? new Key(requireNonNullElse(leaseNamespace, ""), KaiNames.LEASE) : null);
    return RunCommand.serve(
        () -> Controller.start(settings, setup, cluster.kubeconfig, cluster.context));
  }

  Settings settings() {
    Map<String, @Nullable Object> given = new LinkedHashMap<>();
    given.put("admission.enabled", false);
    given.put("binder.schedulerName", schedulerName);
    given.put("binder.retryDelay", baseDelay + "s");
    given.put("binder.maxRetryDelay", maxDelay + "s");
    given.put(
        "binder.plugins",
        Fields.nonEmpty(plugins) != null || volumeTimeout == null
            ? plugins
            : "{volumebinding: {arguments: {bindTimeoutSeconds: " + volumeTimeout + "}}}");
    given.put("reservation.namespace", namespace);
    given.put("reservation.serviceAccount", serviceAccount);
    given.put("reservation.appLabel", appLabel);
    given.put("reservation.image", image);
    given.put("reservation.command", image != null && image.contains("reservation") ? "[]" : null);
    given.put("reservation.timeout", allocationTimeout + "s");
    given.put("reservation.resources", resources);
    given.put("reservation.podSecurityContext", podContext);
    given.put("reservation.containerSecurityContext", containerContext);
    given.put("reservation.runtimeClassName", runtimeClass);
    given.put("reservation.scaleAdjustNamespace", scaleAdjustNamespace);
    given.put("reservation.fakeGpuNodes", fakeGpuNodes);
    given.put("sharing.hamiCore", hamiCore);
    given.put("sharing.cdi", cdi);
    given.put("api.maxInFlight", concurrency);
    given.put("api.qps", (long) Math.ceil(Math.max(0, qps)));
    given.put("api.burst", burst);
    try {
      return Settings.load(
          null,
          given.entrySet().stream()
              .filter(each -> each.getValue() != null && !each.getValue().equals(""))
              .map(each -> each.getKey() + "=" + each.getValue())
              .toList());
    } catch (ConfigException e) {
      throw new ConfigException(
          String.valueOf(e.getMessage()).replaceFirst("^--set:? ", "the flag for "));
    }
  }

  private static Stream<Settings.Listener> listener(String flag, String address) {
    if (address.isEmpty() || address.equals("0")) {
      return Stream.empty();
    }
    Matcher parts = ADDRESS.matcher(address);
    if (!parts.matches() || Integer.parseInt(parts.group(2)) > 65535) {
      throw new ConfigException(flag + " is \"" + address + "\", and must be such as :8080, or 0");
    }
    return Stream.of(
        new Settings.Listener(
            parts.group(1).isEmpty() ? "0.0.0.0" : parts.group(1),
            Integer.parseInt(parts.group(2))));
  }
}
