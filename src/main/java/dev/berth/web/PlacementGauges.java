package dev.berth.web;

import dev.berth.core.model.Reason;
import dev.berth.core.model.Tier;
import dev.berth.core.report.Overview;
import dev.berth.core.report.Summary;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.MultiGauge;
import io.micrometer.core.instrument.Tags;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Gauges of placement's state, as of the latest scrape. */
final class PlacementGauges {
  private record Sample(Tags tags, double value) {}

  private final MeterRegistry meters;
  private final Map<MultiGauge, Function<Summary, Stream<Sample>>> gauges = new LinkedHashMap<>();

  PlacementGauges(MeterRegistry meters) {
    this.meters = meters;
    ofClaims("capacity", "GPUs on the nodes that serve a class", Summary.ClassUnits::capacity);
    ofClaims("bound", "GPUs that claims hold", Summary.ClassUnits::bound);
    ofClaims("lost", "GPUs of lost claims", Summary.ClassUnits::lost);
    ofClaims("waiting", "GPUs of pending and lost claims", Summary.ClassUnits::waiting);
    ofPools("capacity", "GPUs on all nodes of a class", Overview.Pool::capacity);
    ofPools("used", "GPUs held by pods, shares, claims and gangs", Overview.Pool::used);
    ofPools("free", "Unused GPUs on nodes that are ready and not cordoned", Overview.Pool::free);
    ofPools("fragmented", "The idle parts of shared GPUs", Overview.Pool::fragmented);
    ofBudgets("used", "What counts against one key of a budget", Overview.Limit::used);
    ofBudgets("limit", "The limit of that key", Overview.Limit::limit);
    ofShares(
        "share",
        "The GPUs that a budget may have in a pool, given what all ask for",
        Overview.Share::share);
    ofShares("guarantee", "The GPUs that it can always take back", Overview.Share::guarantee);
    add(
        "berth.budget.tier.gpus",
        "The GPUs that it runs in each tier",
        summary ->
            shares(
                summary,
                (tags, share) ->
                    Stream.of(
                        new Sample(tags.and("tier", Tier.GUARANTEED.label()), share.guaranteed()),
                        new Sample(tags.and("tier", Tier.FAIR.label()), share.fair()),
                        new Sample(tags.and("tier", Tier.SPARE.label()), share.spare()))));
    perBudget("gpu.hours", "GPU-hours in this period, as last stored", Overview.Budget::gpuHours);
    perBudget(
        "allowance.used.ratio",
        "The part of its allowance that a budget has used",
        budget ->
            Optional.ofNullable(budget.allowance())
                .map(most -> most == 0 ? 1 : budget.gpuHours() / most)
                .orElse(null));
    single(
        "berth.overcommitted.budgets",
        "Budgets whose guarantee cannot be kept",
        summary ->
            (double)
                summary.budgets().stream()
                    .filter(budget -> budget.overcommitted() != null)
                    .count());
    add(
        "berth.preemptions",
        "Preemptions that are planned or under way",
        summary ->
            Stream.of("Planned", "Evicting")
                .map(
                    phase ->
                        new Sample(
                            Tags.of("phase", phase),
                            (double) summary.preemptionsByPhase().getOrDefault(phase, 0L))));
    add(
        "berth.waiters",
        "Objects that wait, by the reason that they show",
        summary ->
            Stream.of(Reason.values())
                .map(Reason::label)
                .map(
                    reason ->
                        new Sample(
                            Tags.of("reason", reason),
                            (double) summary.waitingByReason().getOrDefault(reason, 0L))));
    add(
        "berth.node.unhealthy.gpus",
        "GPUs that a node has and no longer gives out",
        summary ->
            summary.unhealthyGpusByNode().entrySet().stream()
                .map(
                    node ->
                        new Sample(Tags.of("node", node.getKey()), node.getValue().doubleValue())));
    add(
        "berth.holds",
        "Waiters that room or budget is kept for, and GPU pods whose successors it is kept for",
        summary ->
            summary.holdsByKind().entrySet().stream()
                .map(
                    kind ->
                        new Sample(Tags.of("kind", kind.getKey()), kind.getValue().doubleValue())));
    single(
        "berth.oldest.waiter.age.seconds",
        "The age of the oldest object that waits",
        summary -> (double) summary.oldestWait().toSeconds());
    single(
        "berth.bind.requests.open", "BindRequests that are not settled", Summary::openBindRequests);
    single(
        "berth.altered.pods",
        "Released pods that lack the marks that Berth wrote",
        Summary::alteredPods);
    single("berth.suspect.budgets", "Budgets that probably limit nothing", Summary::suspectBudgets);
    single(
        "berth.pods.with.ignored.requests",
        "Unfinished pods that ask for something that has no effect",
        Summary::podsWithIgnoredRequests);
    single(
        "berth.placeholders",
        "Pods that show the autoscaler what waits",
        summary -> (double) summary.scaling().placeholders());
    single(
        "berth.placeholder.gpus",
        "The GPUs that they ask for",
        summary -> (double) summary.scaling().gpus());
    single(
        "berth.kept.nodes",
        "Nodes that the autoscaler must not remove, for a claim, a slot or a hold",
        summary -> (double) summary.scaling().keptNodes());
    single(
        "berth.autoscaling.failing.writes",
        "Placeholders and node marks whose latest write failed",
        summary -> (double) summary.scaling().failing());
    single(
        "berth.placements.in.flight",
        "Decisions being carried out or undone",
        Summary::attemptsInFlight);
  }

  void update(Summary summary) {
    gauges.forEach(
        (gauge, samples) ->
            gauge.register(
                samples
                    .apply(summary)
                    .map(each -> MultiGauge.Row.of(each.tags(), each.value()))
                    .toList(),
                true));
  }

  private void ofClaims(String name, String description, ToLongFunction<Summary.ClassUnits> units) {
    add(
        "berth.gpu.class." + name + ".units",
        description,
        summary ->
            summary.classes().entrySet().stream()
                .map(
                    each ->
                        new Sample(
                            Tags.of("class", each.getKey()),
                            (double) units.applyAsLong(each.getValue()))));
  }

  private void ofPools(String name, String description, ToDoubleFunction<Overview.Pool> gpus) {
    add(
        "berth.class." + name + ".gpus",
        description,
        summary ->
            summary.pools().stream()
                .map(pool -> new Sample(Tags.of("class", pool.name()), gpus.applyAsDouble(pool))));
  }

  private void ofBudgets(String name, String description, ToDoubleFunction<Overview.Limit> gpus) {
    add(
        "berth.budget." + name + ".gpus",
        description,
        summary ->
            summary.budgets().stream()
                .flatMap(
                    budget ->
                        budget.limits().stream()
                            .map(
                                limit ->
                                    new Sample(
                                        Tags.of("budget", budget.name(), "key", limit.key()),
                                        gpus.applyAsDouble(limit)))));
  }

  private void ofShares(String name, String description, ToDoubleFunction<Overview.Share> gpus) {
    add(
        "berth.budget." + name + ".gpus",
        description,
        summary ->
            shares(
                summary, (tags, share) -> Stream.of(new Sample(tags, gpus.applyAsDouble(share)))));
  }

  private static Stream<Sample> shares(
      Summary summary, BiFunction<Tags, Overview.Share, Stream<Sample>> samples) {
    return summary.budgets().stream()
        .flatMap(
            budget ->
                budget.shares().stream()
                    .flatMap(
                        share ->
                            samples.apply(
                                Tags.of("budget", budget.name(), "pool", share.pool()), share)));
  }

  private void perBudget(
      String name, String description, Function<Overview.Budget, @Nullable Double> value) {
    add(
        "berth.budget." + name,
        description,
        summary ->
            summary.budgets().stream()
                .flatMap(
                    budget ->
                        Stream.ofNullable(value.apply(budget))
                            .map(each -> new Sample(Tags.of("budget", budget.name()), each))));
  }

  private void single(String name, String description, ToDoubleFunction<Summary> value) {
    add(
        name,
        description,
        summary -> Stream.of(new Sample(Tags.empty(), value.applyAsDouble(summary))));
  }

  private void add(String name, String description, Function<Summary, Stream<Sample>> samples) {
    gauges.put(MultiGauge.builder(name).description(description).register(meters), samples);
  }
}
