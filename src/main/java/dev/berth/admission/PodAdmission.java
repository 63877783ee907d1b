package dev.berth.admission;

import dev.berth.api.GangNames;
import dev.berth.api.Names;
import dev.berth.config.Settings;
import dev.berth.core.claims.AdmissionView;
import dev.berth.core.claims.UserChecks;
import dev.berth.core.model.Ref;
import dev.berth.core.model.Resources;
import dev.berth.core.model.cluster.DeviceInjection;
import dev.berth.core.model.pod.ClaimUse;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.pod.PodSeen;
import dev.berth.core.model.pod.Scheduling;
import dev.berth.core.planning.SchedulerConfig;
import dev.berth.core.pods.IgnoredRequests;
import dev.berth.core.sharing.FractionContainer;
import dev.berth.core.sharing.ShareRequest;
import dev.berth.core.topology.PodSets;
import dev.berth.kube.convert.GangMarking;
import dev.berth.kube.convert.KubeVirtFacts;
import dev.berth.kube.convert.MinDomains;
import dev.berth.kube.convert.PodFacts;
import dev.berth.kube.convert.PodRequests;
import dev.berth.kube.convert.PodSharing;
import dev.berth.kube.convert.ReleaseJson;
import dev.berth.kube.convert.Selectors;
import dev.berth.kube.devices.PodClaims;
import dev.berth.kube.json.Fields;
import dev.berth.kube.json.LeanJson;
import dev.berth.kube.manifests.AsIf;
import dev.berth.kube.manifests.PodRefusals;
import io.fabric8.kubernetes.api.model.Pod;
import io.smallrye.mutiny.Uni;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Decides what becomes of a pod that is created, or whose request for a share is edited. */
final class PodAdmission {
  private final Settings settings;
  private final SchedulerConfig rules;
  private final Lookups lookups;

  private final Supplier<DeviceInjection> injection;

  PodAdmission(Settings settings, Lookups lookups, Supplier<DeviceInjection> injection) {
    this.injection = injection;
    this.settings = settings;
    this.lookups = lookups;
    rules = settings.rules();
  }

  /** Checks and prepares a new pod. A second pass over the result changes nothing. */
  Uni<Ruling> create(String namespace, JsonObject object) {
    if (settings.exempts(namespace)) {
      return Ruling.unchanged().now();
    }
    Draft draft = new Draft(object);
    if (ReleaseJson.remove(draft.json())) {
      SharerSetup.forgetMaps(draft);
    }
    Pod pod = read(draft.json(), namespace);
    if (!KubeVirtFacts.isLauncher(pod.getMetadata())) {
      return new FromOwners(settings, lookups)
          .apply(pod, draft)
          .chain(
              changed -> {
                Pod marked = changed ? read(draft.json(), namespace) : pod;
                AsIf.adopt(marked, settings);
                PodSeen seen = PodFacts.seen(marked);
                return create(marked, draft, seen.pod().use())
                    .map(ruling -> ruling.warning(warnings(seen)));
              });
    }
    Ref owner = KubeVirtFacts.owningVmi(pod.getMetadata());
    Ruling orphan = new Ruling.Refuse("the VMI that owns this launcher pod does not exist");
    return owner == null
        ? orphan.now()
        : lookups
            .vmi(owner)
            .chain(vmi -> vmi.map(found -> create(pod, draft, found.use())).orElse(orphan.now()));
  }

  private Uni<Ruling> create(Pod pod, Draft draft, ClaimUse use) {
    ShareRequest request = PodSharing.request(pod);
    FractionContainer sharer =
        request instanceof ShareRequest.Valid valid ? valid.container() : null;
    String problem = PodRefusals.ofWebhook(pod, use, settings).orElse(null);
    if (problem != null) {
      return new Ruling.Refuse(problem).now();
    }
    String namespace = pod.getMetadata().getNamespace();
    if (!use.isEmpty()) {
      return lookups.entries(namespace, use).map(entries -> gateForClaims(draft, entries));
    }
    Resources requests = PodRequests.of(pod);
    boolean asks =
        sharer != null
            || (settings.readsDra() && PodClaims.asks(pod))
            || settings.gpuResources().stream().anyMatch(resource -> requests.get(resource) > 0);
    boolean member = isGangMember(pod);
    String size = Fields.map(pod.getMetadata().getAnnotations()).get(GangNames.SIZE);
    if (member && size != null && PodSets.isTooLarge(size)) {
      return new Ruling.Refuse(
              "annotation "
                  + GangNames.SIZE
                  + " is not allowed: "
                  + PodSets.sizeProblem(size).orElseThrow())
          .now();
    }
    if ((asks && !hasNode(pod)) || (member && !GangMarking.isQueued(pod.getMetadata()))) {
      return gate(draft, sharer).now();
    }
    return lookups
        .outlook(AdmissionView.Inquiry.about(namespace))
        .map(
            outlook -> {
              if (!asks
                  && (!member || outlook.kueueInstalled())
                  && outlook.gpuResources().stream()
                      .allMatch(resource -> requests.get(resource) == 0)) {
                return Ruling.unchanged();
              }
              return hasNode(pod) ? withNode(outlook, sharer) : gate(draft, null);
            });
  }

  private List<String> warnings(PodSeen pod) {
    return IgnoredRequests.of(pod, rules).stream()
        .map(message -> IgnoredRequests.REASON + ": " + message)
        .toList();
  }

  /** Berth can keep together only the pods whose nodes it chooses. */
  private boolean isGangMember(Pod pod) {
    String scheduler = Fields.text(pod.getSpec().getSchedulerName());
    return GangMarking.asks(pod)
        && !hasNode(pod)
        && (settings.isStockScheduler(scheduler) || settings.adoptSchedulers().contains(scheduler));
  }

  /** The API server refuses a gate on a pod that has a node. */
  private static Ruling withNode(AdmissionView outlook, @Nullable FractionContainer sharer) {
    if (outlook.budgeted()) {
      return new Ruling.Refuse(PodRefusals.BYPASSES_BUDGET);
    }
    return sharer == null
        ? Ruling.unchanged()
        : Ruling.unchanged(
            "spec.nodeName is set, so Berth cannot give this pod a share of a GPU; use a nodeSelector");
  }

  /** A claim that does not exist yet is no error: the pod waits for it. */
  private Ruling gateForClaims(Draft pod, List<UserChecks.Entry> entries) {
    Optional<String> tooMany = UserChecks.overMaxCount(entries);
    if (tooMany.isPresent()) {
      return new Ruling.Refuse(tooMany.get());
    }
    entries.stream()
        .map(UserChecks.Entry::gpuClass)
        .filter(Objects::nonNull)
        .flatMap(gpuClass -> gpuClass.tolerations().stream())
        .forEach(
            toleration ->
                Draft.addOnce(
                    pod.spec(),
                    "tolerations",
                    new JsonObject(Selectors.toJson(toleration).encode())));
    return gate(pod, null);
  }

  private static boolean hasNode(Pod pod) {
    return Fields.nonEmpty(pod.getSpec().getNodeName()) != null;
  }

  /**
   * Checks an edit of the annotations that say what share a pod has. Only an older chart calls
   * this; the policy berth-pods does the same.
   */
  Ruling update(String namespace, JsonObject oldObject, JsonObject object) {
    if (settings.exempts(namespace)) {
      return Ruling.unchanged();
    }
    PodFact before = PodFacts.of(read(oldObject, namespace));
    PodFact after = PodFacts.of(read(object, namespace));
    String invalid = after.sharing().invalid();
    if (invalid != null) {
      return new Ruling.Refuse(invalid);
    }
    boolean sameMaps = Objects.equals(before.sharing().maps(), after.sharing().maps());
    boolean sameShare = Objects.equals(before.demand().share(), after.demand().share());
    if (before.scheduling().release() != null && !(sameShare && sameMaps)) {
      return new Ruling.Refuse(
          "a pod's share of a GPU cannot change once it has been placed; create the pod again");
    }
    if (before.scheduling().gated() && before.sharing().maps() != null && !sameMaps) {
      return new Ruling.Refuse(
          "only the size of a waiting pod's share can change; create the pod again");
    }
    return Ruling.unchanged();
  }

  private Ruling gate(Draft pod, @Nullable FractionContainer sharer) {
    Draft.addOnce(pod.spec(), "schedulingGates", JsonObject.of("name", Names.GATE));

    String scheduler = Fields.text(pod.spec().getString("schedulerName"));
    boolean adopted = settings.adoptSchedulers().contains(scheduler);
    if (adopted) {
      pod.spec().put("schedulerName", Scheduling.DEFAULT_SCHEDULER);
    }
    if (adopted || settings.isStockScheduler(scheduler)) {
      Draft.object(pod.metadata(), "labels").fieldNames().removeIf(PodSharing::isGroupLabel);
      moveMinDomains(pod);
      if (sharer != null) {
        sharer = SharerSetup.choose(pod, sharer);
        Optional<String> problem =
            SharerSetup.apply(pod, sharer, settings.sharing().hamiCore(), injection.get());
        if (problem.isPresent()) {
          return new Ruling.Refuse(problem.get());
        }
      }
    }
    Optional<String> refusal =
        settings.sharing().blockVisibleDevices()
            ? DeviceBlock.apply(pod, sharer)
            : Optional.empty();
    return refusal
        .<Ruling>map(Ruling.Refuse::new)
        .orElseGet(() -> new Ruling.Allow(pod.patch(), List.of()));
  }

  /** To the scheduler a pinned pod has one domain, so it would refuse any that needs more. */
  private static void moveMinDomains(Draft pod) {
    Map<String, Integer> moved = MinDomains.read(pod.annotations().getString(Names.MIN_DOMAINS));
    for (JsonObject constraint : Draft.items(pod.spec(), "topologySpreadConstraints")) {
      int minDomains = constraint.getValue("minDomains") instanceof Integer given ? given : 0;
      // An invalid one stays, for the API server to refuse.
      if (minDomains > 1 && MinDomains.HARD.equals(constraint.getString("whenUnsatisfiable"))) {
        moved.put(Fields.text(constraint.getString("topologyKey")), minDomains);
        constraint.remove("minDomains");
        pod.annotations().put(Names.MIN_DOMAINS, MinDomains.write(moved));
      }
    }
  }

  private static Pod read(JsonObject object, String namespace) {
    Pod pod = LeanJson.read(object.encode(), Pod.class);
    if (pod.getMetadata() == null
        || pod.getSpec() == null
        || Fields.list(pod.getSpec().getContainers()).isEmpty()) {
      throw new IllegalArgumentException("it has no containers");
    }
    pod.getMetadata().setNamespace(namespace);
    return pod;
  }
}
