package dev.berth.reporting;

import dev.berth.bus.Addresses;
import dev.berth.bus.Bus;
import dev.berth.core.fairness.DailyUsage;
import dev.berth.core.report.UsageReport;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.KubeApi;
import dev.berth.kube.client.Unis;
import dev.berth.kube.json.Trees;
import dev.berth.kube.reports.UsageJson;
import io.micrometer.core.instrument.Counter;
import io.smallrye.mutiny.Uni;
import io.vertx.core.Future;
import io.vertx.core.json.JsonObject;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.YearMonth;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Adds the use that placement has counted to the GPUUsages, never twice, and deletes those that are
 * too old.
 */
final class UsageWriter {
  private static final Logger LOG = LoggerFactory.getLogger(UsageWriter.class);
  private static final Duration PATIENCE = Duration.ofHours(1);

  private final Bus bus;
  private final KubeApi api;
  private final Counter failures;
  private Future<Void> last = Future.succeededFuture();

  /** The day on which the stored days were last looked through, and up to when they had use. */
  private LocalDate listedOn = LocalDate.EPOCH;

  private Optional<Instant> storedUntil = Optional.empty();

  /**
   * What has been taken from placement and may not be stored yet. Placement keeps all later use
   * meanwhile.
   */
  private Optional<DailyUsage.Slice> unsettled = Optional.empty();

  UsageWriter(Bus bus, KubeApi api, Counter failures) {
    this.failures = failures;
    this.bus = bus;
    this.api = api;
  }

  void storeUnlessBusy() {
    if (last.isComplete()) {
      store()
          .onFailure(failure -> failures.increment())
          .onFailure(
              failure ->
                  LOG.warn("The use by day is kept in memory for now: {}", failure.getMessage()));
    }
  }

  Future<Void> store() {
    last =
        last.transform(
            any ->
                Unis.future(
                    settle()
                        .chain(this::lookThrough)
                        .chain(() -> Unis.of(bus.ask(Addresses.DAILY_USAGE, storedUntil, PATIENCE)))
                        .invoke(slice -> unsettled = slice)
                        .chain(this::settle)));
    return last;
  }

  private Uni<Void> settle() {
    return Unis.inOrder(
            unsettled.stream().toList(),
            slice -> Unis.inOrder(List.copyOf(slice.hours().keySet()), day -> add(day, slice)))
        .invoke(() -> unsettled = Optional.empty());
  }

  /**
   * A day that has use from after the slice's start has this slice already, or a former leader's
   * late write.
   */
  private Uni<?> add(LocalDate day, DailyUsage.Slice slice) {
    return api.send(Call.get(UsageJson.path(day.toString())))
        .chain(
            reply -> {
              JsonObject stored =
                  reply.notFound() ? null : reply.orFail("read GPUUsage " + day).json();
              return stored != null && UsageJson.until(stored).isAfter(slice.from())
                  ? Uni.createFrom().voidItem()
                  : api.send(UsageJson.add(day, stored, slice).briefly())
                      .invoke(written -> written.orFail("write GPUUsage " + day))
                      .replaceWithVoid();
            });
  }

  private Uni<Void> lookThrough() {
    LocalDate today = LocalDate.now(ZoneOffset.UTC);
    if (today.equals(listedOn)) {
      return Uni.createFrom().voidItem();
    }
    String oldest = YearMonth.from(today).minusMonths(UsageReport.MONTHS_KEPT).toString();
    return api.send(Call.getMetadata(UsageJson.TYPE.collection("")))
        .chain(
            reply -> {
              List<String> days =
                  Trees.items(reply.orFail("list the GPUUsages").json().getValue("items")).stream()
                      .map(day -> Trees.string(day, "metadata", "name"))
                      .filter(
                          name ->
                              name.matches("\\d{4}-\\d\\d-\\d\\d")
                                  && name.compareTo(today.toString()) <= 0)
                      .sorted()
                      .toList();
              return Unis.inOrder(
                      days.stream().filter(day -> day.compareTo(oldest) < 0).toList(),
                      day -> api.send(Call.deleteNow(UsageJson.path(day), null)))
                  .chain(
                      () ->
                          Unis.inOrder(
                              days.stream()
                                  .skip(Math.max(0, days.size() - 1))
                                  .filter(day -> day.compareTo(oldest) >= 0)
                                  .toList(),
                              this::readUntil));
            })
        .invoke(() -> listedOn = today);
  }

  private Uni<?> readUntil(String day) {
    return api.send(Call.get(UsageJson.path(day)))
        .invoke(
            reply ->
                storedUntil =
                    Optional.of(UsageJson.until(reply.orFail("read GPUUsage " + day).json())));
  }
}
