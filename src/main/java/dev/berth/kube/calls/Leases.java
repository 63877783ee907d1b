package dev.berth.kube.calls;

import dev.berth.core.model.Key;
import dev.berth.core.model.cluster.LeaseFact;
import dev.berth.kube.client.ApiPaths;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.client.Call;
import dev.berth.kube.json.Fields;
import dev.berth.kube.json.Trees;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.vertx.core.json.JsonObject;
import java.time.Duration;
import java.time.Instant;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Leases, to and from the API's form. */
public final class Leases {
  public static final ApiType TYPE =
      new ApiType("coordination.k8s.io", "v1", "Lease", "leases", true);

  /** The API server takes no other precision. */
  private static final DateTimeFormatter MICROS =
      new DateTimeFormatterBuilder().appendInstant(6).toFormatter(Locale.ROOT);

  /**
   * The holder that {@code berth uninstall} writes. Only a process that starts afterwards may
   * replace it.
   */
  public static final String UNINSTALLED = "berth-uninstall";

  private Leases() {}

  public static Call uninstall(Key key) {
    return Call.mergePatch(
        TYPE.path(key),
        JsonObject.of(
            "spec",
            JsonObject.of(
                "holderIdentity", UNINSTALLED, "leaseDurationSeconds", Integer.MAX_VALUE)));
  }

  public static LeaseFact read(GenericKubernetesResource lease) {
    ObjectMeta meta = lease.getMetadata();
    Object spec = lease.getAdditionalProperties().get("spec");
    return new LeaseFact(
        Fields.text(meta.getUid()),
        new Key(meta.getNamespace(), meta.getName()),
        meta.getResourceVersion(),
        Trees.string(spec, "holderIdentity"),
        Duration.ofSeconds(Trees.integer(Trees.at(spec, "leaseDurationSeconds")).orElse(0)),
        Fields.time(Trees.string(spec, "renewTime")),
        Trees.integer(Trees.at(spec, "leaseTransitions")).orElse(0));
  }

  /**
   * Whether someone leads. It allows twice the Lease's time, since this machine's clock is not the
   * leader's.
   */
  public static boolean isHeld(LeaseFact lease, Instant now) {
    return !lease.holder().isEmpty()
        && !lease.holder().equals(UNINSTALLED)
        && !lease.renewed().plus(lease.duration().multipliedBy(2)).isBefore(now);
  }

  public static Call get(Key key) {
    return Call.get(ApiPaths.object(TYPE.apiVersion(), TYPE.plural(), key));
  }

  /** Makes the Lease if there is no version, and else changes only that version. */
  public static Call write(
      Key key,
      @Nullable String version,
      String holder,
      Duration duration,
      int term,
      boolean acquires) {
    String now = MICROS.format(Instant.now());
    JsonObject spec =
        JsonObject.of(
            "holderIdentity", holder,
            "leaseDurationSeconds", Math.max(1, duration.plusMillis(999).toSeconds()),
            "renewTime", now,
            "leaseTransitions", term);
    JsonObject lease =
        JsonObject.of(
            "apiVersion", TYPE.apiVersion(),
            "kind", TYPE.kind(),
            "metadata", JsonObject.of("name", key.name(), "resourceVersion", version),
            "spec", acquires ? spec.put("acquireTime", now) : spec);
    return version == null
        ? Call.create(TYPE.collection(key.namespace()), lease)
        : Call.mergePatch(get(key).path(), lease);
  }
}
