package dev.berth.config;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.core.dra.DeviceConfig;
import dev.berth.core.dra.DeviceSelectors;
import dev.berth.core.fairness.FairnessConfig;
import dev.berth.core.ledger.Limits;
import dev.berth.core.model.Key;
import dev.berth.core.model.Quantities;
import dev.berth.core.model.cluster.Autoscaler;
import dev.berth.core.model.cluster.DeviceInjection;
import dev.berth.core.model.pod.Scheduling;
import dev.berth.core.planning.AutoscalingConfig;
import dev.berth.core.planning.SchedulerConfig;
import dev.berth.core.score.Policy;
import dev.berth.core.topology.Topology;
import dev.berth.selectors.CelSelectors;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** All settings, checked. {@code conf/berth.yaml} says what each means. */
public record Settings(
    boolean observes,
    @Nullable Path kubeconfig,
    Listener http,
    Admission admission,
    List<String> gpuResources,
    Map<String, String> gpuDrivers,
    Set<String> stockSchedulers,
    Set<String> adoptSchedulers,
    Set<String> exemptNamespaces,
    Placement placement,
    Duration lossGrace,
    Duration ungateDelay,
    Topology topology,
    Duration holdAfter,
    Set<String> automaticGangs,
    Duration successorFor,
    Budgets budgets,
    FairnessConfig fairness,
    AutoscalingConfig autoscaling,
    GpuSharing sharing,
    ReservationSettings reservation,
    BinderSettings binder,
    Election election,
    Api api) {

  static final String AUTO = "auto";
  static final String NONE = "none";
  private static final List<String> GANG_OWNERS =
      List.of(
          "Job",
          "StatefulSet",
          "JobSet",
          "LeaderWorkerSet",
          "RayCluster",
          "TrainJob",
          "PyTorchJob",
          "TFJob",
          "XGBoostJob",
          "PaddleJob",
          "JAXJob",
          "MPIJob");
  private static final String HOSTNAME = "kubernetes.io/hostname";

  /** Where a server listens. Port zero takes any free one. */
  public record Listener(String host, int port) {
    static Listener of(Values values, String section) {
      return new Listener(
          values.matching(section + ".host", Forms.WORD, "an address"),
          values.number(section + ".port", 0, 65535));
    }
  }

  /** The webhook. */
  public record Admission(
      boolean enabled,
      Listener listener,
      @Nullable Path certFile,
      @Nullable Path keyFile,
      boolean manageCertificate,
      Duration rotateEvery) {
    public boolean usesSecret() {
      return certFile == null && keyFile == null;
    }

    public boolean makesCertificate() {
      return usesSecret() && manageCertificate;
    }
  }

  /** How nodes are chosen and avoided. */
  public record Placement(String policy, Duration refusedAfter, Duration avoidFor) {}

  /**
   * What a sharer is given.
   *
   * @param cdi null to follow NVIDIA's GPU Operator
   */
  public record GpuSharing(
      boolean enabled,
      String runtimeClassName,
      @Nullable Boolean cdi,
      boolean hamiCore,
      boolean blockVisibleDevices,
      BigDecimal minFraction) {
    /** What applies, given what the Operator is set to do. With NRI it has no RuntimeClass. */
    public DeviceInjection injection(DeviceInjection operator) {
      boolean follows =
          runtimeClassName.equals(AUTO) || (operator.nri() && runtimeClassName.equals("nvidia"));
      return new DeviceInjection(
          requireNonNullElse(cdi, operator.cdi()),
          operator.nri(),
          follows ? operator.runtimeClass() : runtimeClassName);
    }
  }

  /** What applies where no GPUBudget does. */
  public record Budgets(Map<String, String> defaultLimits, Duration deleteGrace) {
    static Budgets of(Values values) {
      Map<String, String> limits = new TreeMap<>();
      values
          .object("budgets.default")
          .forEach((key, amount) -> limits.put(key, String.valueOf(amount)));
      String problem = new Limits(limits).problem();
      if (problem != null) {
        throw values.bad("budgets.default", "limits as in a GPUBudget; it has " + problem);
      }
      return new Budgets(
          Collections.unmodifiableMap(limits), values.durationOrZero("budgets.deleteGrace"));
    }
  }

  /** Limits on calls to the API server. */
  public record Api(
      Duration timeout,
      Duration watchSilence,
      int maxInFlight,
      int statusWritesPerSecond,
      int qps,
      int burst) {}

  /** How one replica becomes the leader. */
  public record Election(boolean enabled, Key lease, Duration duration) {}

  /** Reads the defaults, then the file if there is one, then each {@code KEY=VALUE}. */
  public static Settings load(@Nullable Path file, List<String> assignments) {
    return load(List.of(), file, assignments);
  }

  /** The same, after the assignments that a running Berth has published. */
  public static Settings load(
      List<String> published, @Nullable Path file, List<String> assignments) {
    Values values = Values.load(published, file, assignments);
    Map<String, String> drivers = drivers(values);
    return new Settings(
        values.oneOf("mode", Set.of("enforce", "observe")).equals("observe"),
        values.path("kubeconfig"),
        Listener.of(values, "http"),
        new Admission(
            values.flag("admission.enabled"),
            Listener.of(values, "admission"),
            values.path("admission.certFile"),
            values.path("admission.keyFile"),
            values.flag("admission.manageCertificate"),
            values.duration("admission.rotateEvery")),
        Stream.concat(
                values
                    .list("gpuResources", Forms.RESOURCE, "resource names such as nvidia.com/gpu")
                    .stream(),
                drivers.values().stream())
            .distinct()
            .toList(),
        drivers,
        Set.copyOf(values.list("stockSchedulers", Forms.SCHEDULER, "scheduler names")),
        Set.copyOf(values.list("adoptSchedulers", Forms.SCHEDULER, "scheduler names")),
        Set.copyOf(values.list("exemptNamespaces", Forms.NAMESPACE, "namespace names")),
        new Placement(
            values.oneOf("packing.policy", Policy.byName().keySet()),
            values.duration("placement.refusedAfter"),
            values.duration("placement.avoidFor")),
        values.duration("claims.lossGrace"),
        values.durationOrZero("kueue.ungateDelay"),
        topology(values),
        values.durationOrZero("gangs.holdAfter"),
        Set.copyOf(
            values.list(
                "gangs.automatic",
                Pattern.compile(String.join("|", GANG_OWNERS)),
                "kinds among " + String.join(", ", GANG_OWNERS))),
        values.durationOrZero("serving.successorFor"),
        Budgets.of(values),
        new FairnessConfig(
            values.durationOrZero("fairness.minRunTime"),
            values.duration("fairness.maxGrace"),
            values.duration("fairness.halfLife"),
            values.duration("fairness.recordEvery"),
            values.durationOrZero("fairness.turn")),
        autoscaling(values),
        new GpuSharing(
            values.flag("sharing.enabled"),
            values.matching(
                "sharing.runtimeClassName", Forms.NAME_OR_EMPTY, "a runtime class's name"),
            values.oneOf("sharing.cdi", Set.of(AUTO, "true", "false")).equals(AUTO)
                ? null
                : values.flag("sharing.cdi"),
            values.flag("sharing.hamiCore"),
            values.flag("sharing.blockVisibleDevices"),
            new BigDecimal(
                values.matching(
                    "sharing.minFraction",
                    Pattern.compile("0(\\.\\d{1,3})?"),
                    "from 0 to 0.999, with at most three decimals"))),
        ReservationSettings.of(values),
        BinderSettings.of(values),
        new Election(
            values.flag("leaderElection.enabled"),
            new Key(
                values.matching("leaderElection.namespace", Forms.NAMESPACE, "a namespace's name"),
                "berth"),
            values.duration("leaderElection.leaseDuration")),
        new Api(
            values.duration("api.timeout"),
            values.duration("api.watchSilence"),
            values.number("api.maxInFlight", 1, 1024),
            values.number("api.statusWritesPerSecond", 1, 100_000),
            values.number("api.qps", 0, 1_000_000),
            values.number("api.burst", 1, 1_000_000)));
  }

  private static AutoscalingConfig autoscaling(Values values) {
    Map<String, Autoscaler> providers =
        Stream.of(Autoscaler.values()).collect(Collectors.toMap(Autoscaler::label, each -> each));
    Set<String> names = new HashSet<>(providers.keySet());
    names.add(NONE);
    return new AutoscalingConfig(
        providers.get(values.oneOf("autoscaling.provider", names)),
        values.durationOrZero("autoscaling.delay"),
        values.duration("autoscaling.timeout"),
        values.list("autoscaling.levels", Forms.LABEL_KEY, "node label keys"));
  }

  private static Map<String, String> drivers(Values values) {
    Map<String, String> drivers = new TreeMap<>();
    for (String entry :
        values.list("gpuDrivers", Forms.DRIVER, "entries such as gpu.nvidia.com=nvidia.com/gpu")) {
      int equals = entry.indexOf('=');
      if (drivers.put(entry.substring(0, equals), entry.substring(equals + 1)) != null) {
        throw values.bad("gpuDrivers", "a list that has each driver once");
      }
    }
    return Collections.unmodifiableMap(drivers);
  }

  /** Whether devices of Dynamic Resource Allocation are counted. */
  public boolean readsDra() {
    return !gpuDrivers.isEmpty();
  }

  /** The hostname is the last level, whether or not it is listed. */
  private static Topology topology(Values values) {
    List<String> levels =
        new ArrayList<>(values.list("topology.levels", Forms.LABEL_KEY, "node label keys"));
    if (!levels.contains(HOSTNAME)) {
      levels.add(HOSTNAME);
    }
    if (levels.indexOf(HOSTNAME) != levels.size() - 1
        || Set.copyOf(levels).size() < levels.size()) {
      throw values.bad(
          "topology.levels", "different labels, widest first and with " + HOSTNAME + " last");
    }
    return new Topology(List.copyOf(levels));
  }

  /**
   * An observer has no right to the Secret. With files, it answers a webhook that was left
   * installed.
   */
  public boolean servesWebhook() {
    return admission.enabled() && !(observes && admission.usesSecret());
  }

  /** Whether a pod's scheduler name, which may be absent, means the stock kube-scheduler. */
  public boolean isStockScheduler(@Nullable String name) {
    return name == null
        || name.isEmpty()
        || name.equals(Scheduling.DEFAULT_SCHEDULER)
        || stockSchedulers.contains(name);
  }

  /** Whether pods of a namespace are counted and left alone. */
  public boolean exempts(String namespace) {
    return namespace.equals("berth-system")
        || namespace.equals("kube-system")
        || namespace.equals(reservation.namespace())
        || exemptNamespaces.contains(namespace);
  }

  public Policy policy() {
    return requireNonNull(Policy.byName().get(placement.policy())).get();
  }

  public SchedulerConfig rules() {
    return rules(binder.enabled() ? SchedulerConfig.Role.ALL : SchedulerConfig.Role.NO_BINDING);
  }

  public SchedulerConfig rules(SchedulerConfig.Role role) {
    return rules(role, Settings::newSelectors);
  }

  /** The first takes over a second, and most clusters never need one. */
  public static DeviceSelectors newSelectors() {
    return new CelSelectors();
  }

  /** With no {@code selectors}, the caller runs them. */
  public SchedulerConfig rules(
      SchedulerConfig.Role role, @Nullable Supplier<DeviceSelectors> selectors) {
    Set<String> foreignSharers = new HashSet<>(adoptSchedulers);
    foreignSharers.add(binder.schedulerName());
    return new SchedulerConfig(
        Set.copyOf(gpuResources),
        reservation.namespace(),
        reservation.scaleAdjustNamespace(),
        reservation.cost(),
        foreignSharers,
        sharing.hamiCore(),
        placement.refusedAfter(),
        placement.avoidFor(),
        reservation.avoidFor(),
        lossGrace,
        ungateDelay,
        topology,
        holdAfter,
        successorFor,
        budgets.defaultLimits(),
        Quantities.milli(sharing.minFraction()),
        fairness,
        new DeviceConfig(
            role == SchedulerConfig.Role.ONLY_BINDING ? Map.of() : gpuDrivers, selectors),
        autoscaling,
        role);
  }
}
