package dev.berth.core.scheduler;

import static java.util.Objects.requireNonNull;

import dev.berth.core.claims.ClaimLifecycle;
import dev.berth.core.commands.Command;
import dev.berth.core.commands.Outbox;
import dev.berth.core.fairness.Fairness;
import dev.berth.core.filter.Cluster;
import dev.berth.core.ledger.BudgetAccount;
import dev.berth.core.ledger.BudgetChain;
import dev.berth.core.ledger.BudgetSuspicion;
import dev.berth.core.ledger.ClassAccount;
import dev.berth.core.ledger.Limits;
import dev.berth.core.model.Change;
import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Quantities;
import dev.berth.core.model.Ref;
import dev.berth.core.model.Sums;
import dev.berth.core.model.cluster.BudgetFact;
import dev.berth.core.model.cluster.ClassFact;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.cluster.KubeVirtFact;
import dev.berth.core.model.cluster.NamespaceFact;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.cluster.Report;
import dev.berth.core.model.device.DeviceDemand;
import dev.berth.core.queue.Timers;
import dev.berth.core.report.Totals;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the statuses of classes and budgets, and the classes' finalizers, in step with the ledger.
 */
final class StatusReports {
  /** The numbers change with every pod, and are worth a write only this often. */
  private static final Duration INTERVAL = Duration.ofMillis(250);

  private final Cluster cluster;
  private final ClaimLifecycle claims;
  private final Timers timers;
  private final Outbox outbox;
  private final Map<String, ClassFact> classes = new TreeMap<>();
  private final Map<String, BudgetFact> budgets = new HashMap<>();
  private final Map<String, KubeVirtFact> kubeVirts = new TreeMap<>();
  private final Set<String> dueBudgets = new LinkedHashSet<>();

  /** By uid, what was last asked for since the watch last showed the object. */
  private final Map<String, Command> sentReports = new HashMap<>();

  private final Map<String, Command> sentFinalizers = new HashMap<>();
  private Set<String> matchedResources = Set.of();

  /** By budget. */
  private Map<String, BudgetSuspicion> suspicions = Map.of();

  private boolean suspicionsStale;
  private long edits;
  private long sharesPublished = -1;
  private long usagePublished = -1;
  private long publishedAt = -1;
  private Instant nextTime = Instant.MIN;

  StatusReports(Cluster cluster, ClaimLifecycle claims, Timers timers, Outbox outbox) {
    this.cluster = cluster;
    this.claims = claims;
    this.timers = timers;
    this.outbox = outbox;
  }

  void apply(Change change, ClassFact fact) {
    String name = fact.spec().name();
    change.applyTo(classes, name, fact);
    observed(change, fact.ref());
    ClassFact now = classes.get(name);
    if (now != null && !now.spec().terminating()) {
      // Not held to the pace of reports: claims are granted on a class from the moment it is seen.
      protect(now);
    }
    cluster.devices().put(name, now == null ? null : now.spec());
    putClass(name, now);
  }

  /** A class with no device plugin has the resource name of what its DeviceClass selects. */
  void deviceClassesChanged() {
    classes.forEach(this::putClass);
  }

  private void putClass(String name, @Nullable ClassFact now) {
    if (cluster.classes().put(name, now == null ? null : cluster.devices().resolve(now.spec()))) {
      claims.allChanged();
      suspicionsStale = true;
    }
  }

  void apply(Change change, BudgetFact fact) {
    String name = fact.spec().name();
    change.applyTo(budgets, name, fact);
    observed(change, fact.ref());
    dueBudgets.add(name);
    BudgetFact now = budgets.get(name);
    suspicionsStale |= now == null || !cluster.budgets().has(now.spec());
    cluster.budgets().put(name, now == null ? null : now.spec());
    cluster.fairness().meters().put(name, now);
  }

  void apply(Change change, KubeVirtFact fact) {
    change.applyTo(kubeVirts, fact.uid(), fact);
    edits++;
  }

  void apply(Change change, NamespaceFact namespace) {
    cluster.apply(change);
    suspicionsStale |= budgets.containsKey(namespace.name());
  }

  /** The budgets that probably limit nothing, by name. */
  Map<String, BudgetSuspicion> suspicions() {
    if (suspicionsStale) {
      suspicionsStale = false;
      dueBudgets.addAll(suspicions.keySet());
      Set<String> parents =
          budgets.values().stream()
              .flatMap(budget -> Stream.ofNullable(budget.spec().parent()))
              .collect(Collectors.toSet());
      Set<String> resources = cluster.pricing().gpuResources();
      suspicions = new HashMap<>();
      for (BudgetFact budget : budgets.values()) {
        String name = budget.spec().name();
        boolean applies = parents.contains(name) || cluster.neighbours().hasNamespace(name);
        BudgetSuspicion.of(budget.spec(), classes.keySet(), resources, applies)
            .ifPresent(found -> suspicions.put(name, found));
      }
      dueBudgets.addAll(suspicions.keySet());
    }
    return suspicions;
  }

  void announceUnhealthyGpus(@Nullable NodeFact before, NodeFact node) {
    Set<String> resources =
        node.unhealthy().amounts().isEmpty() ? Set.of() : cluster.pricing().gpuResources();
    long unhealthy = node.unhealthy(resources);
    if (unhealthy > (before == null ? 0 : before.unhealthy(resources))) {
      outbox.warn(
          new Ref(ObjectKind.NODE, node.uid(), new Key("", node.name())),
          "GPUUnhealthy",
          "Unhealthy GPUs on node %s: %d. Its device plugin reports a fault, or is not running. Running pods stay, and no pod joins a GPU that is already shared there"
              .formatted(node.name(), unhealthy));
    }
  }

  /** The host devices that KubeVirt allows, or null for any. */
  @Nullable Set<String> permitted() {
    return kubeVirts.values().stream()
        .map(KubeVirtFact::permitted)
        .filter(Objects::nonNull)
        .findFirst()
        .orElse(null);
  }

  /** Asks for what has changed. {@code revision} grows with every change outside this class. */
  void publish(long revision) {
    Set<String> resources = cluster.pricing().gatedResources();
    if (cluster.devices().enabled()) {
      // In the match condition, this name stands for every way to ask for DRA devices.
      resources.add(DeviceDemand.CLASS_RESOURCE);
    }
    if (!resources.equals(matchedResources)) {
      matchedResources = resources;
      outbox.send(new Command.MatchResources(List.copyOf(resources)));
    }
    if (revision + edits == publishedAt || (classes.isEmpty() && budgets.isEmpty())) {
      return;
    }
    Instant now = timers.now();
    if (now.isBefore(nextTime)) {
      timers.at("reports", nextTime, () -> {});
      return;
    }
    publishedAt = revision + edits;
    nextTime = now.plus(INTERVAL);
    classes.values().forEach(this::publishClass);
    dueBudgets.addAll(cluster.budgets().takeChanged());
    Fairness fairness = cluster.fairness();
    if (sharesPublished != fairness.shares().revision()
        || usagePublished != fairness.meters().revision()) {
      dueBudgets.addAll(
          usagePublished != fairness.meters().revision()
              ? budgets.keySet()
              : fairness.shares().tree().budgetNames());
      sharesPublished = fairness.shares().revision();
      usagePublished = fairness.meters().revision();
    }
    Map<String, BudgetSuspicion> suspect = suspicions();
    Sums.take(dueBudgets).stream()
        .map(budgets::get)
        .filter(Objects::nonNull)
        .forEach(
            budget ->
                send(
                    budget.ref(),
                    report(budget, suspect.get(budget.spec().name())),
                    budget.shown()));
  }

  /** The reports that differ from what the budgets show. */
  List<Command.Publish> ofAllBudgets() {
    return budgets.values().stream()
        .flatMap(
            budget ->
                Stream.of(report(budget, suspicions().get(budget.spec().name())))
                    .filter(report -> !report.equals(budget.shown()))
                    .map(report -> new Command.Publish(budget.ref(), report)))
        .toList();
  }

  private void observed(Change change, Ref ref) {
    edits++;
    sentReports.remove(ref.uid());
    sentFinalizers.remove(ref.uid());
    if (change.gone()) {
      outbox.send(new Command.Retract(ref));
    }
  }

  private void publishClass(ClassFact fact) {
    ClassSpec spec = fact.spec();
    ClassAccount account = requireNonNull(cluster.classes().account(spec.name()));
    Set<String> permitted = permitted();
    // Tenants can read these, so they name no node and no number.
    List<Report.Condition> conditions =
        new ArrayList<>(
            List.of(
                alarm(
                    fact,
                    "LostCapacity",
                    claims.losses().affects(account.spec()),
                    "NodeLostCapacity",
                    "a node of this class has lost GPUs"),
                alarm(
                    fact,
                    "ResourceNameConflict",
                    account.inConflict(),
                    "SharedResourceName",
                    "another class with this resource name selects some of the same nodes, which serve neither"),
                alarm(
                    fact,
                    "ResourceNameNotPermitted",
                    permitted != null && spec.hasPlugin() && !permitted.contains(spec.resource()),
                    "NotInPermittedHostDevices",
                    "KubeVirt does not permit this resource name, so no VM can use the class")));
    if (cluster.devices().enabled()) {
      conditions.add(
          alarm(
              fact,
              "OfferedTwice",
              account.isOfferedTwice(),
              "DevicePluginAndDRA",
              "a node of this class offers its GPUs through both a device plugin and DRA; only the device plugin's count"));
    }
    send(
        fact.ref(),
        new Report.OfClass(account.free(), account.maxFreePerNode(), conditions),
        fact.shown());
    protect(fact);
  }

  private void protect(ClassFact fact) {
    ClassSpec spec = fact.spec();
    boolean has = fact.stored().finalizers().contains(ClassFact.FINALIZER);
    boolean wanted = !spec.terminating() || (has && claims.cache().inUse(spec.name()));
    Command command =
        new Command.SetFinalizers(
            fact.ref(),
            fact.stored().version(),
            fact.stored().finalizersWith(ClassFact.FINALIZER, wanted));
    if (wanted != has && !command.equals(sentFinalizers.put(fact.uid(), command))) {
      outbox.send(command);
    }
  }

  private Report report(BudgetFact fact, @Nullable BudgetSuspicion suspicion) {
    BudgetChain chain = cluster.budgets().chain(fact.spec().name());
    BudgetAccount account = chain.budgets().get(0);
    Map<String, String> used = new TreeMap<>();
    Map<String, String> remaining = new TreeMap<>();
    for (Limits.Limit limit : account.limits().all()) {
      used.put(limit.key(), Quantities.ofMilli(account.used(limit)));
      remaining.put(limit.key(), Quantities.ofMilli(account.remaining(limit)));
    }
    BudgetChain.Fault fault = chain.fault();
    Report.Condition ready =
        fault == null
            ? condition(fact.ref(), fact.shown(), "Ready", true, "Valid", "")
            : condition(fact.ref(), fact.shown(), "Ready", false, fault.reason(), fault.message());
    List<Report.Condition> conditions = new ArrayList<>(List.of(ready));
    if (suspicion != null) {
      conditions.add(
          condition(
              fact.ref(), fact.shown(), "Suspect", true, suspicion.reason(), suspicion.message()));
    }
    Fairness fairness = cluster.fairness();
    fairness
        .shares()
        .overcommitted(account)
        .ifPresent(
            why ->
                conditions.add(
                    condition(
                        fact.ref(),
                        fact.shown(),
                        "Overcommitted",
                        true,
                        why.reason(),
                        why.message())));
    return new Report.OfBudget(
        Totals.summary(Totals.limits(chain)),
        used,
        remaining,
        fairness.shares().pools(fact.spec().name()),
        fairness.meters().recorded(fact.spec().name()),
        conditions);
  }

  private Report.Condition alarm(
      ClassFact fact, String type, boolean holds, String reason, String message) {
    return condition(
        fact.ref(), fact.shown(), type, holds, holds ? reason : "None", holds ? message : "");
  }

  private Report.Condition condition(
      Ref ref, @Nullable Report shown, String type, boolean holds, String reason, String message) {
    Report latest =
        sentReports.get(ref.uid()) instanceof Command.Publish sent ? sent.report() : shown;
    Instant since =
        Stream.ofNullable(latest)
            .flatMap(report -> report.conditions().stream())
            .filter(earlier -> earlier.type().equals(type) && earlier.holds() == holds)
            .map(Report.Condition::since)
            .findFirst()
            .orElse(timers.now().truncatedTo(ChronoUnit.SECONDS));
    return new Report.Condition(type, holds, reason, message, since);
  }

  private void send(Ref ref, Report report, @Nullable Report shown) {
    Command command = new Command.Publish(ref, report);
    Command sent = sentReports.get(ref.uid());
    if (sent == null ? !report.equals(shown) : !command.equals(sent)) {
      sentReports.put(ref.uid(), command);
      outbox.send(command);
    }
  }
}
