package dev.berth.config;

import static java.util.Objects.requireNonNullElse;

import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.stream.Collectors;

/** The settings that a forecast or a check of the cluster depends on, as {@code KEY=VALUE}. */
public final class PublishedSettings {
  private PublishedSettings() {}

  public static List<String> of(Settings settings) {
    return List.of(
        "gpuResources=" + String.join(",", settings.gpuResources()),
        "gpuDrivers="
            + settings.gpuDrivers().entrySet().stream()
                .map(Object::toString)
                .collect(Collectors.joining(",")),
        "stockSchedulers=" + String.join(",", new TreeSet<>(settings.stockSchedulers())),
        "adoptSchedulers=" + String.join(",", new TreeSet<>(settings.adoptSchedulers())),
        "exemptNamespaces=" + String.join(",", new TreeSet<>(settings.exemptNamespaces())),
        "packing.policy=" + settings.placement().policy(),
        "topology.levels=" + String.join(",", settings.topology().levels()),
        "claims.lossGrace=" + Durations.format(settings.lossGrace()),
        "gangs.holdAfter=" + Durations.format(settings.holdAfter()),
        "gangs.automatic=" + String.join(",", new TreeSet<>(settings.automaticGangs())),
        "fairness.minRunTime=" + Durations.format(settings.fairness().minRunTime()),
        "fairness.maxGrace=" + Durations.format(settings.fairness().maxGrace()),
        "fairness.halfLife=" + Durations.format(settings.fairness().halfLife()),
        "fairness.turn=" + Durations.format(settings.fairness().turn()),
        "autoscaling.provider="
            + (settings.autoscaling().provider() == null
                ? Settings.NONE
                : settings.autoscaling().provider().label()),
        "autoscaling.timeout=" + Durations.format(settings.autoscaling().timeout()),
        "autoscaling.levels=" + String.join(",", settings.autoscaling().levels()),
        "sharing.hamiCore=" + settings.sharing().hamiCore(),
        "sharing.enabled=" + settings.sharing().enabled(),
        "sharing.runtimeClassName=" + settings.sharing().runtimeClassName(),
        "sharing.cdi=" + requireNonNullElse(settings.sharing().cdi(), Settings.AUTO),
        "sharing.blockVisibleDevices=" + settings.sharing().blockVisibleDevices(),
        "sharing.minFraction=" + settings.sharing().minFraction().toPlainString(),
        "budgets.default=" + quoted(settings.budgets().defaultLimits()),
        "admission.port=" + settings.admission().listener().port(),
        "reservation.image=" + settings.reservation().image(),
        "admission.enabled=" + settings.admission().enabled(),
        "binder.enabled=" + settings.binder().enabled(),
        "leaderElection.enabled=" + settings.election().enabled(),
        "leaderElection.namespace=" + settings.election().lease().namespace(),
        "reservation.serviceAccount=" + settings.reservation().serviceAccount(),
        "reservation.runtimeClassName=" + settings.reservation().runtimeClassName(),
        "reservation.priorityClassName=" + settings.reservation().priorityClassName(),
        "reservation.namespace=" + settings.reservation().namespace(),
        "reservation.resources={requests: %s, limits: %s}"
            .formatted(
                quoted(settings.reservation().requests()),
                quoted(settings.reservation().limits())));
  }

  private static String quoted(Map<String, String> amounts) {
    return amounts.entrySet().stream()
        .map(each -> "'%s': '%s'".formatted(each.getKey(), each.getValue()))
        .collect(Collectors.joining(", ", "{", "}"));
  }
}
