package dev.berth.kube.convert;

import static dev.berth.kube.json.Fields.list;
import static dev.berth.kube.json.Fields.map;
import static dev.berth.kube.json.Fields.nonEmpty;
import static dev.berth.kube.json.Fields.text;
import static java.util.Objects.requireNonNullElse;

import com.google.common.collect.Interner;
import com.google.common.collect.Interners;
import dev.berth.api.KaiNames;
import dev.berth.api.KueueNames;
import dev.berth.api.Names;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Ref;
import dev.berth.core.model.Resources;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.pod.ClaimUse;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.GangMarks;
import dev.berth.core.model.pod.Membership;
import dev.berth.core.model.pod.NodeRules;
import dev.berth.core.model.pod.Phase;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.pod.PodSeen;
import dev.berth.core.model.pod.Scheduling;
import dev.berth.core.sharing.ShareRequest;
import dev.berth.kube.devices.PodClaims;
import dev.berth.kube.json.Fields;
import dev.berth.kube.json.Trees;
import dev.berth.kube.scaling.PlaceholderPods;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodCondition;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.fabric8.kubernetes.api.model.PodTemplateSpec;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Turns a pod into its fact. A pod keeps the rules for placing it only while they can matter. */
public final class PodFacts {
  private static final int MAX_MESSAGE = 400;

  private static final KubernetesSerialization SERIALIZATION = new KubernetesSerialization();

  /** The pods of one workload ask for the same, which is kept once. */
  private static final Interner<Demand> DEMANDS = Interners.newWeakInterner();

  private PodFacts() {}

  /** The pod of a template, with nothing defaulted. */
  public static Pod podOf(@Nullable Object template) {
    PodTemplateSpec given =
        SERIALIZATION.convertValue(Trees.fields(template), PodTemplateSpec.class);
    return new Pod(
        "v1",
        "Pod",
        requireNonNullElse(given.getMetadata(), new ObjectMeta()),
        requireNonNullElse(given.getSpec(), new PodSpec()),
        null);
  }

  public static PodSeen seen(Pod pod) {
    PodFact fact = of(pod);
    PodCondition waiting = condition(pod, Names.WAITING);
    PodCondition disruption = condition(pod, "DisruptionTarget");
    return new PodSeen(
        fact,
        fact.scheduling().gated() || fact.scheduling().otherGates().contains(KueueNames.GATE)
            ? text(pod.getMetadata().getResourceVersion())
            : "",
        waiting == null
            ? null
            : new WaitingCondition(text(waiting.getReason()), text(waiting.getMessage())),
        nonEmpty(map(pod.getMetadata().getAnnotations()).get(Names.HOLD)),
        MisplacedRequests.of(pod, fact),
        disruption != null
            && "True".equals(disruption.getStatus())
            && "PreemptionByScheduler".equals(disruption.getReason()),
        PlaceholderPods.marks(pod));
  }

  public static PodFact of(Pod pod) {
    String scheduler = nonEmpty(pod.getSpec().getSchedulerName());
    boolean pinnable = scheduler == null || scheduler.equals(Scheduling.DEFAULT_SCHEDULER);
    return of(pod, pinnable ? GangMarking.of(pod) : null);
  }

  public static PodFact of(Pod pod, @Nullable GangMarks marks) {
    ObjectMeta meta = pod.getMetadata();
    Scheduling scheduling = scheduling(pod);
    ShareRequest request = PodSharing.request(pod);
    Phase phase = phase(pod);
    Membership recorded = scheduling.release() == null ? null : ReleaseJson.membership(meta);
    Membership member = recorded != null ? recorded : membership(meta, marks);
    // Where a claim's pod could go without its pin decides whether it is worth starting again.
    boolean movable =
        (member.vmi() != null || !member.use().isEmpty()) && scheduling.node() == null;
    GangMarks gang = member.gang();
    return PodSize.bounded(
        new PodFact(
            Fields.ref(ObjectKind.POD, meta),
            Fields.time(meta.getCreationTimestamp()),
            requireNonNullElse(pod.getSpec().getPriority(), 0),
            Fields.labels(meta),
            Fields.controller(meta),
            phase,
            phase == Phase.FINISHED ? ending(pod.getStatus()) : "",
            meta.getDeletionTimestamp() == null ? null : Fields.time(meta.getDeletionTimestamp()),
            scheduling,
            demand(
                pod,
                request,
                scheduling,
                movable || gang != null || (scheduling.node() == null && !scheduling.isNative())),
            PodSharing.of(pod, request),
            member.use(),
            member.vmi(),
            KueueFacts.marks(pod, scheduling.otherGates()),
            nonEmpty(map(meta.getAnnotations()).get(KaiNames.POD_GROUP)),
            gang,
            gang == null ? Map.of() : ResourceQuotaFacts.scopes(pod)));
  }

  private static Membership membership(ObjectMeta meta, @Nullable GangMarks marks) {
    Ref vmi = KubeVirtFacts.isLauncher(meta) ? KubeVirtFacts.owningVmi(meta) : null;
    ClaimUse use =
        KubeVirtFacts.isComponent(meta)
            ? ClaimUse.NONE
            : ClaimAnnotations.read(map(meta.getAnnotations()).get(Names.CLAIMS), false);
    // A pod that has claims goes where they are.
    return new Membership(use, vmi, vmi == null && use.isEmpty() ? marks : null);
  }

  private static Demand demand(
      Pod pod, ShareRequest request, Scheduling scheduling, boolean movable) {
    // A pod that may be moved is planned for again.
    boolean placeable =
        scheduling.gated() || (scheduling.policy().movable() && scheduling.pin() != null);
    ObjectMeta meta = pod.getMetadata();
    Resources requests = PodRequests.of(pod);
    return DEMANDS.intern(
        new Demand(
            requests,
            request instanceof ShareRequest.Valid valid ? valid.share() : null,
            nonEmpty(
                map(meta.getAnnotations())
                    .getOrDefault(Names.CLASS, map(meta.getLabels()).get(Names.CLASS))),
            placeable || movable
                ? PodConstraints.nodeRules(pod.getSpec(), scheduling.pin())
                : scheduling.pin() == null
                    ? NodeRules.NONE
                    : PodConstraints.lastingNodeRules(pod.getSpec(), scheduling.pin()),
            placeable ? PodConstraints.podRules(pod) : PodConstraints.lastingRules(pod),
            PodRequests.hostPorts(pod.getSpec()),
            PodConstraints.volumeClaims(pod),
            PodClaims.of(pod, requests)));
  }

  private static Scheduling scheduling(Pod pod) {
    PodSpec spec = pod.getSpec();
    List<String> gates =
        list(spec.getSchedulingGates()).stream().map(gate -> text(gate.getName())).toList();
    boolean gated = gates.contains(Names.GATE);
    Map<String, String> annotations = map(pod.getMetadata().getAnnotations());
    String pin = nonEmpty(annotations.get(Names.NODE));
    String charge = annotations.get(Names.CHARGE);
    boolean released = !gated && (pin != null || charge != null);
    PodCondition scheduled = condition(pod, "PodScheduled");
    String node = nonEmpty(spec.getNodeName());
    return new Scheduling(
        requireNonNullElse(nonEmpty(spec.getSchedulerName()), Scheduling.DEFAULT_SCHEDULER)
            .intern(),
        gated,
        gates.stream().filter(gate -> !gate.equals(Names.GATE)).toList(),
        node == null ? null : node.intern(),
        released ? ReleaseJson.release(pin, annotations) : null,
        // The scheduler marks a gated pod too, which would be a change for nothing.
        !gated && scheduled != null && !"True".equals(scheduled.getStatus()),
        released && scheduled != null ? refusal(scheduled, pod.getStatus()) : null,
        RunPolicies.of(pod));
  }

  private static @Nullable String refusal(PodCondition scheduled, PodStatus status) {
    boolean refused =
        "False".equals(scheduled.getStatus())
            && "Unschedulable".equals(scheduled.getReason())
            && nonEmpty(status.getNominatedNodeName()) == null;
    return refused ? shorten(text(scheduled.getMessage())) : null;
  }

  private static Phase phase(Pod pod) {
    return switch (pod.getStatus() == null ? "" : text(pod.getStatus().getPhase())) {
      case "Succeeded", "Failed" -> Phase.FINISHED;
      case "", "Pending" -> Phase.PENDING;
      default -> Phase.RUNNING;
    };
  }

  private static String ending(PodStatus status) {
    return requireNonNullElse(nonEmpty(status.getReason()), text(status.getPhase()));
  }

  private static @Nullable PodCondition condition(Pod pod, String type) {
    List<PodCondition> conditions =
        pod.getStatus() == null ? List.of() : list(pod.getStatus().getConditions());
    return conditions.stream().filter(each -> type.equals(each.getType())).findFirst().orElse(null);
  }

  private static String shorten(String message) {
    return message.length() > MAX_MESSAGE ? message.substring(0, MAX_MESSAGE) + "..." : message;
  }
}
