package dev.berth.kube.convert;

import static dev.berth.kube.json.Fields.nonEmpty;
import static java.util.Objects.requireNonNull;

import dev.berth.api.GpuBudget;
import dev.berth.api.GpuClaim;
import dev.berth.api.GpuClass;
import dev.berth.api.StatusCondition;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Quantities;
import dev.berth.core.model.Ref;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.claim.ClaimStatus;
import dev.berth.core.model.claim.Rejection;
import dev.berth.core.model.cluster.GpuHours;
import dev.berth.core.model.cluster.Report;
import dev.berth.kube.json.Fields;
import dev.berth.kube.json.Jsons;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The statuses of Berth's own objects, as the API server takes them. */
public final class BerthJson {
  private BerthJson() {}

  public static JsonObject claimStatus(ClaimStatus status, List<StatusCondition> conditions) {
    Ref user = status.user();
    boolean vmi = user != null && user.kind() == ObjectKind.VMI;
    GpuClaim.AttachedTo attachedTo =
        user == null
            ? null
            : new GpuClaim.AttachedTo(
                vmi ? user.name() : null, vmi ? null : user.name(), user.uid());
    return Jsons.of(
        new GpuClaim.Status(
            nonEmpty(status.phase().label()),
            status.node(),
            time(status.boundAt()),
            time(status.idleSince()),
            attachedTo,
            time(status.shortSince()),
            nonEmpty(rejectedNodes(status.rejections())),
            null,
            nonEmpty(conditions)));
  }

  /** A claim's conditions: {@code Waiting}, or none. */
  public static List<StatusCondition> waiting(
      @Nullable WaitingCondition why, Instant since, long generation) {
    return why == null
        ? List.of()
        : List.of(
            new StatusCondition(
                GpuClaim.WAITING, "True", why.reason(), why.message(), time(since), generation));
  }

  public static JsonArray rejections(List<Rejection> rejections) {
    return new JsonArray(rejectedNodes(rejections).stream().map(Jsons::of).toList());
  }

  public static JsonObject report(Report report) {
    List<StatusCondition> conditions = report.conditions().stream().map(BerthJson::typed).toList();
    return Jsons.of(
        report instanceof Report.OfClass gpuClass
            ? new GpuClass.Status(gpuClass.free(), gpuClass.maxFreePerNode(), conditions)
            : status((Report.OfBudget) report, conditions));
  }

  private static GpuBudget.Status status(Report.OfBudget report, List<StatusCondition> conditions) {
    Map<String, GpuBudget.Pool> pools = new TreeMap<>();
    report
        .pools()
        .forEach(
            (name, pool) ->
                pools.put(
                    name,
                    new GpuBudget.Pool(
                        Quantities.ofMilli(pool.share()),
                        Quantities.ofMilli(pool.guaranteed()),
                        Quantities.ofMilli(pool.fair()),
                        Quantities.ofMilli(pool.spare()))));
    GpuHours usage = report.usage();
    return new GpuBudget.Status(
        report.summary(),
        report.used(),
        report.remaining(),
        pools.isEmpty() ? null : pools,
        usage == null
            ? null
            : new GpuBudget.Usage(
                usage.thisPeriod(), usage.recent(), Fields.withMillis(usage.at())),
        conditions);
  }

  public static JsonObject condition(Report.Condition condition) {
    return Jsons.of(typed(condition));
  }

  public static @Nullable String time(@Nullable Instant time) {
    return time == null ? null : time.truncatedTo(ChronoUnit.SECONDS).toString();
  }

  private static StatusCondition typed(Report.Condition given) {
    return new StatusCondition(
        given.type(),
        given.holds() ? "True" : "False",
        given.reason(),
        given.message(),
        time(given.since()),
        null);
  }

  private static List<GpuClaim.RejectedNode> rejectedNodes(List<Rejection> rejections) {
    return rejections.stream()
        .map(
            each ->
                new GpuClaim.RejectedNode(
                    each.node(), each.reason(), requireNonNull(time(each.until()))))
        .toList();
  }
}
