package dev.berth.kube.convert;

import static dev.berth.kube.json.Fields.list;
import static dev.berth.kube.json.Fields.map;
import static dev.berth.kube.json.Fields.nonEmpty;
import static dev.berth.kube.json.Fields.text;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.api.GpuBudget;
import dev.berth.api.GpuClaim;
import dev.berth.api.GpuClass;
import dev.berth.api.Names;
import dev.berth.api.StatusCondition;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Fact;
import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Quantities;
import dev.berth.core.model.Ref;
import dev.berth.core.model.Resources;
import dev.berth.core.model.Stored;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.claim.ClaimFact;
import dev.berth.core.model.claim.ClaimPhase;
import dev.berth.core.model.claim.ClaimStatus;
import dev.berth.core.model.claim.Rejection;
import dev.berth.core.model.cluster.Allowance;
import dev.berth.core.model.cluster.BudgetFact;
import dev.berth.core.model.cluster.BudgetSpec;
import dev.berth.core.model.cluster.ClassFact;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.cluster.FairShare;
import dev.berth.core.model.cluster.GpuHours;
import dev.berth.core.model.cluster.Report;
import dev.berth.core.model.cluster.Toleration;
import dev.berth.kube.json.Fields;
import dev.berth.kube.json.Jsons;
import dev.berth.kube.json.LeanJson;
import dev.berth.kube.json.Trees;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Turns Berth's own objects into facts. They come untyped, so that one odd object stops no watch.
 */
public final class BerthFacts {

  private BerthFacts() {}

  /**
   * Loads the code that reads these kinds. The first use takes long enough for a pod to overtake
   * the budget that was applied just before it.
   */
  public static void warmUp() {
    String sample =
        """
        {"apiVersion": "berth.dev/v1alpha1", "kind": "GPUBudget", "metadata": {"name": "x"}, "status": {},
         "spec": {"className": "x", "count": 1, "source": {"devicePlugin": {"resourceName": "x"}}}}
        """;
    GenericKubernetesResource object = LeanJson.read(sample, GenericKubernetesResource.class);
    Stream.<Function<GenericKubernetesResource, Fact>>of(
            BerthFacts::budget, BerthFacts::gpuClass, BerthFacts::claim)
        .forEach(read -> requireNonNull(read.apply(object)));
  }

  public static ClassFact gpuClass(GenericKubernetesResource object) {
    ObjectMeta meta = object.getMetadata();
    GpuClass.Spec spec =
        requireNonNull(Jsons.part(object, "spec", GpuClass.Spec.class), "a class has a spec");
    GpuClass.Status status = Jsons.part(object, "status", GpuClass.Status.class);
    GpuClass.DevicePlugin plugin = spec.source().devicePlugin();
    GpuClass.Dra dra = spec.source().dra();
    if (plugin == null && dra == null) {
      throw new IllegalArgumentException("source needs devicePlugin, dra or both");
    }
    boolean vgpu = "vgpu".equals(spec.mode());
    OptionalInt maxCount =
        spec.maxCount() != null
            ? OptionalInt.of(spec.maxCount())
            : vgpu ? OptionalInt.of(1) : OptionalInt.empty();
    return new ClassFact(
        Fields.ref(ObjectKind.CLASS, meta),
        new ClassSpec(
            meta.getName(),
            plugin == null ? Resources.GPU : plugin.resourceName().intern(),
            vgpu,
            Selectors.ofLabels(spec.nodeSelector()),
            list(spec.tolerations()).stream()
                .map(
                    t ->
                        new Toleration(
                            text(t.key()),
                            text(t.operator()),
                            text(t.value()),
                            text(t.effect()),
                            t.tolerationSeconds()))
                .toList(),
            "Stay".equals(spec.onCordon()),
            maxCount,
            unitSize(spec),
            memoryMib(spec),
            meta.getDeletionTimestamp() != null,
            dra == null
                ? null
                : new ClassSpec.Dra(
                    dra.deviceClassName(),
                    Stream.ofNullable(dra.selector()).toList(),
                    plugin == null,
                    spec.unitSize() != null)),
        stored(meta),
        status == null
            ? null
            : new Report.OfClass(
                requireNonNullElse(status.free(), -1L),
                requireNonNullElse(status.maxFreePerNode(), -1L),
                conditions(status.conditions())));
  }

  private static long memoryMib(GpuClass.Spec spec) {
    return Optional.ofNullable(spec.memory())
        .flatMap(memory -> Quantities.parse(String.valueOf(memory.getValue())))
        .map(bytes -> Math.max(0, Quantities.units(Resources.MEMORY, bytes) >> 20))
        .orElse(0L);
  }

  private static long unitSize(GpuClass.Spec spec) {
    String written = spec.unitSize() == null ? "1" : String.valueOf(spec.unitSize().getValue());
    return Quantities.parse(written)
        .map(Quantities::milli)
        .filter(milli -> milli > 0 && milli <= Charge.WHOLE)
        .orElseThrow(() -> new IllegalArgumentException("unitSize must be from 1m to 1"));
  }

  public static BudgetFact budget(GenericKubernetesResource object) {
    ObjectMeta meta = object.getMetadata();
    // Read field by field: a limit that cannot be read must stop its subtree, not lift the budget.
    Object spec = object.getAdditionalProperties().get("spec");
    Object fairShare = Trees.at(spec, "fairShare");
    Object allowance = Trees.at(spec, "allowance");
    GpuBudget.Status status = Jsons.part(object, "status", GpuBudget.Status.class);
    return new BudgetFact(
        Fields.ref(ObjectKind.BUDGET, meta),
        new BudgetSpec(
            meta.getName(),
            nonEmpty(Trees.string(spec, "parent")),
            texts(Trees.at(spec, "limits")),
            Boolean.TRUE.equals(Trees.at(spec, "vgpu")),
            written(spec, "surge", "0"),
            fairShare == null
                ? null
                : new FairShare(
                    texts(Trees.at(fairShare, "guarantee")), written(fairShare, "weight", "1")),
            allowance == null
                ? null
                : new Allowance(
                    written(allowance, "gpuHours", ""), written(allowance, "period", "Month"))),
        status == null ? null : report(status));
  }

  private static Map<String, String> texts(@Nullable Object amounts) {
    Map<String, String> texts = new HashMap<>();
    Trees.fields(amounts)
        .forEach((key, amount) -> texts.put(String.valueOf(key), String.valueOf(amount)));
    return Map.copyOf(texts);
  }

  private static String written(@Nullable Object object, String field, String absent) {
    return String.valueOf(requireNonNullElse(Trees.at(object, field), absent));
  }

  private static Report report(GpuBudget.Status status) {
    Map<String, Report.Pool> pools = new TreeMap<>();
    map(status.pools())
        .forEach(
            (name, pool) ->
                pools.put(
                    name,
                    new Report.Pool(
                        milli(pool.share()),
                        milli(pool.guaranteed()),
                        milli(pool.fair()),
                        milli(pool.spare()))));
    GpuBudget.Usage usage = status.usage();
    return new Report.OfBudget(
        text(status.summary()),
        map(status.used()),
        map(status.remaining()),
        pools,
        usage == null
            ? null
            : new GpuHours(usage.gpuHours(), usage.recent(), Fields.time(usage.at())),
        conditions(status.conditions()));
  }

  private static long milli(@Nullable String quantity) {
    return Quantities.parse(text(quantity)).map(Quantities::milli).orElse(0L);
  }

  public static ClaimFact claim(GenericKubernetesResource object) {
    ObjectMeta meta = object.getMetadata();
    Ref ref = Fields.ref(ObjectKind.CLAIM, meta);
    GpuClaim.Spec spec =
        requireNonNull(Jsons.part(object, "spec", GpuClaim.Spec.class), "a claim has a spec");
    GpuClaim.Status status = Jsons.part(object, "status", GpuClaim.Status.class);
    List<StatusCondition> conditions = status == null ? List.of() : list(status.conditions());
    return new ClaimFact(
        ref,
        Fields.time(meta.getCreationTimestamp()),
        spec.className().intern(),
        spec.count(),
        "true".equals(map(meta.getLabels()).get(Names.TEMPLATE_CLAIM)),
        KubeVirtFacts.owningVmi(meta),
        meta.getDeletionTimestamp() != null,
        stored(meta),
        status == null ? ClaimStatus.NEW : status(status, ref.namespace()),
        conditions.stream()
            .filter(condition -> GpuClaim.WAITING.equals(condition.type()))
            .map(
                condition ->
                    new WaitingCondition(text(condition.reason()), text(condition.message())))
            .findFirst()
            .orElse(null));
  }

  private static ClaimStatus status(GpuClaim.Status status, String namespace) {
    ClaimPhase phase = ClaimPhase.of(text(status.phase()));
    String node = nonEmpty(status.nodeName());
    return new ClaimStatus(
        phase.charged() && node == null ? ClaimPhase.NEW : phase,
        node == null ? null : node.intern(),
        status.boundAt() == null ? null : Fields.time(status.boundAt()),
        user(status.attachedTo(), namespace),
        status.shortSince() == null ? null : Fields.time(status.shortSince()),
        list(status.rejectedNodes()).stream()
            .map(
                each ->
                    new Rejection(each.nodeName(), text(each.reason()), Fields.time(each.until())))
            .toList(),
        status.idleSince() == null ? null : Fields.time(status.idleSince()));
  }

  private static @Nullable Ref user(GpuClaim.@Nullable AttachedTo user, String namespace) {
    if (user == null) {
      return null;
    }
    String vmi = nonEmpty(user.vmi());
    return new Ref(
        vmi != null ? ObjectKind.VMI : ObjectKind.POD,
        text(user.uid()),
        new Key(namespace, vmi != null ? vmi : text(user.pod())));
  }

  public static Stored stored(ObjectMeta meta) {
    return new Stored(
        text(meta.getResourceVersion()),
        requireNonNullElse(meta.getGeneration(), 0L),
        List.copyOf(list(meta.getFinalizers())));
  }

  private static List<Report.Condition> conditions(@Nullable List<StatusCondition> given) {
    return list(given).stream()
        .map(
            c ->
                new Report.Condition(
                    c.type(),
                    "True".equals(c.status()),
                    text(c.reason()),
                    text(c.message()),
                    Fields.time(c.lastTransitionTime())))
        .toList();
  }
}
