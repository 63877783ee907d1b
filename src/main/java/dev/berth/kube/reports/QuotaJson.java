package dev.berth.kube.reports;

import static java.util.Objects.requireNonNullElse;

import dev.berth.api.GpuQuota;
import dev.berth.api.Names;
import dev.berth.core.model.Key;
import dev.berth.core.report.Overview;
import dev.berth.core.report.TenantView;
import dev.berth.core.report.Totals;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.client.Call;
import dev.berth.kube.json.Fields;
import dev.berth.kube.json.Jsons;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.vertx.core.json.JsonObject;
import java.util.Locale;
import java.util.stream.Collectors;

/** Converts between a tenant's view and its GPUQuota. What is written reads back equal. */
public final class QuotaJson {
  public static final ApiType TYPE =
      new ApiType(Names.GROUP, Names.VERSION, "GPUQuota", "gpuquotas", true);

  private QuotaJson() {}

  public static Call write(String namespace, TenantView view) {
    GpuQuota.Status status =
        new GpuQuota.Status(
            summary(view),
            view.problem(),
            view.used(),
            view.limits().stream()
                .map(
                    each ->
                        new GpuQuota.Limit(
                            each.key(), each.used(), each.limit(), each.left(), each.leftUnder()))
                .toList(),
            view.shares().stream()
                .map(
                    each ->
                        new GpuQuota.Share(
                            each.pool(),
                            each.guarantee(),
                            each.share(),
                            each.guaranteed(),
                            each.fair(),
                            each.spare()))
                .toList(),
            view.gpuHours(),
            view.allowance(),
            view.waiting(),
            view.waiters().stream()
                .map(
                    each ->
                        new GpuQuota.Waiter(
                            each.kind(),
                            each.name(),
                            each.position(),
                            each.reason(),
                            Fields.nonEmpty(each.tier()),
                            Fields.nonEmpty(each.expectedStart())))
                .toList());
    return Call.apply(
        TYPE.path(new Key(namespace, TenantView.NAME)),
        "berth",
        JsonObject.of(
            "apiVersion",
            TYPE.apiVersion(),
            "kind",
            TYPE.kind(),
            "metadata",
            JsonObject.of("name", TenantView.NAME),
            "status",
            Jsons.of(status)));
  }

  public static TenantView.Stored read(GenericKubernetesResource object) {
    ObjectMeta meta = object.getMetadata();
    GpuQuota.Status status =
        requireNonNullElse(
            Jsons.part(object, "status", GpuQuota.Status.class),
            new GpuQuota.Status(null, null, 0, null, null, null, null, 0, null));
    return new TenantView.Stored(
        Fields.text(meta.getUid()),
        new Key(Fields.text(meta.getNamespace()), meta.getName()),
        new TenantView(
            status.problem(),
            status.used(),
            Fields.list(status.limits()).stream()
                .map(
                    each ->
                        new Overview.Limit(
                            each.key(), each.used(), each.limit(), each.left(), each.leftUnder()))
                .toList(),
            Fields.list(status.shares()).stream()
                .map(
                    each ->
                        new Overview.Share(
                            each.pool(),
                            each.guarantee(),
                            each.share(),
                            each.guaranteed(),
                            each.fair(),
                            each.spare()))
                .toList(),
            status.gpuHours(),
            status.allowance(),
            status.waiting(),
            Fields.list(status.waiters()).stream()
                .map(
                    each ->
                        new TenantView.Waiter(
                            each.kind(),
                            each.name(),
                            each.position(),
                            each.reason(),
                            Fields.text(each.tier()),
                            Fields.text(each.expectedStart())))
                .toList()));
  }

  /** kubectl prints a column from one field. */
  private static GpuQuota.Summary summary(TenantView view) {
    String hours =
        view.gpuHours() == null
            ? ""
            : String.format(Locale.ROOT, "%.1f", view.gpuHours())
                + (view.allowance() == null ? "" : "/" + Totals.written(view.allowance()));
    return new GpuQuota.Summary(
        view.limits().isEmpty()
            ? Totals.written(view.used()) + "/no limit"
            : Totals.summary(view.limits()),
        view.limits().stream()
            .map(each -> each.key() + " " + Totals.written(each.left()))
            .collect(Collectors.joining(", ")),
        view.shares().stream()
            .map(
                each ->
                    each.pool()
                        + " "
                        + Totals.written(each.guarantee())
                        + "/"
                        + Totals.written(each.share()))
            .collect(Collectors.joining(", ")),
        hours,
        view.waiters().stream()
            .findFirst()
            .map(
                next ->
                    "%s/%s: %s, position %d, start %s"
                        .formatted(
                            next.kind(),
                            next.name(),
                            next.reason(),
                            next.position(),
                            next.expectedStart().isEmpty() ? "unknown" : next.expectedStart()))
            .orElse(""));
  }
}
