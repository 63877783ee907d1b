package dev.berth.reporting;

import dev.berth.core.model.Fact;
import dev.berth.core.report.TenantView;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.KubeApi;
import dev.berth.kube.client.Reply;
import dev.berth.kube.reports.QuotaJson;
import io.micrometer.core.instrument.Counter;
import io.smallrye.mutiny.Multi;
import io.smallrye.mutiny.Uni;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Makes the GPUQuotas say what they should. A namespace whose write fails is left alone for a
 * while, and holds up no other.
 */
final class QuotaWriter {
  private static final Logger LOG = LoggerFactory.getLogger(QuotaWriter.class);
  private static final Duration RETRY_AFTER = Duration.ofSeconds(10);

  private final KubeApi api;
  private final Counter failures;

  /** By namespace, when its last write failed. */
  private final Map<String, Instant> failed = new HashMap<>();

  QuotaWriter(KubeApi api, Counter failures) {
    this.failures = failures;
    this.api = api;
  }

  /** The writes that turn the GPUQuotas among some facts into these views. */
  static List<Call> differences(List<Fact> facts, Map<String, TenantView> wanted) {
    List<Call> calls = new ArrayList<>();
    Map<String, TenantView> missing = new TreeMap<>(wanted);
    for (Fact fact : facts) {
      if (fact instanceof TenantView.Stored quota && quota.key().name().equals(TenantView.NAME)) {
        missing.remove(quota.key().namespace(), quota.view());
        if (!wanted.containsKey(quota.key().namespace())) {
          calls.add(Call.deleteNow(QuotaJson.TYPE.path(quota.key()), quota.uid()));
        }
      }
    }
    missing.forEach((namespace, view) -> calls.add(QuotaJson.write(namespace, view).briefly()));
    return calls;
  }

  boolean hasRetryDue() {
    return failed.keySet().stream().anyMatch(this::mayTry);
  }

  Uni<Void> write(List<Call> calls) {
    failed.keySet().retainAll(calls.stream().map(Call::namespace).collect(Collectors.toSet()));
    return Multi.createFrom()
        .iterable(calls)
        .filter(call -> mayTry(call.namespace()))
        .call(call -> api.send(call).invoke(reply -> answered(call, reply)))
        .onItem()
        .ignoreAsUni();
  }

  private boolean mayTry(String namespace) {
    return failed.getOrDefault(namespace, Instant.EPOCH).plus(RETRY_AFTER).isBefore(Instant.now());
  }

  private void answered(Call call, Reply reply) {
    if (reply.ok() || (call.method().equals("DELETE") && reply.gone())) {
      failed.remove(call.namespace());
      return;
    }
    failures.increment();
    if (failed.put(call.namespace(), Instant.now()) == null) {
      LOG.warn(
          "Could not write the GPUQuota of namespace {}: {}", call.namespace(), reply.message());
    }
  }
}
